// Package github is Handoff's adapter for GitHub's REST API and webhooks.
//
// Every Ensure method looks for an earlier result before it writes, so a caller may repeat it after a
// crash or an answer that never came. Every error is classified with package fault.
package github

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync/atomic"
	"time"
	"unicode"

	gh "github.com/google/go-github/v62/github"

	"github.com/handoff/handoff/internal/fault"
)

const requestTimeout = 30 * time.Second

// Config says which GitHub to use, and as whom.
type Config struct {
	// WebURL is the address that people open in a browser. The default is https://github.com.
	WebURL string
	// Token belongs to the machine user. Without one, only public data can be read.
	Token string
}

// Client talks to one GitHub as one account. It is safe for concurrent use.
type Client struct {
	api    *gh.Client
	web    *url.URL
	token  string
	viewer atomic.Pointer[User]
}

// New checks the configuration and returns a client. It sends no request.
func New(cfg Config) (*Client, error) {
	web, err := parseWebURL(cfg.WebURL)
	if err != nil {
		return nil, err
	}
	token := strings.TrimSpace(cfg.Token)
	if strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r >= unicode.MaxASCII }) {
		return nil, fault.Permanent("Copy the token again, with nothing around it.",
			"the GitHub token holds a space or another character that no token has")
	}
	root := apiRoot(web)
	api := gh.NewClient(&http.Client{Timeout: requestTimeout, Transport: authTransport{root: root.String(), token: token}})
	api.BaseURL = root // WithEnterpriseURLs would guess the path from the host's name.
	api.UserAgent = "handoff"
	return &Client{api: api, web: web, token: token}, nil
}

// WebURL returns the address of the web host, with no trailing slash.
func (c *Client) WebURL() string { return c.web.String() }

// GitURL returns the address to clone and push to. It holds no credential.
func (c *Client) GitURL(repo string) string { return c.WebURL() + "/" + repo + ".git" }

// GitToken returns the password that git needs for repo, with the user name x-access-token.
func (c *Client) GitToken(_ context.Context, repo string) (string, error) {
	if c.token == "" {
		return "", fault.Permanent(fixToken, "no GitHub token is set for %s", repo)
	}
	return c.token, nil
}

// authTransport sends the token to the API alone. WithAuthToken would send it wherever a redirect points.
type authTransport struct{ root, token string }

func (t authTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	if t.token != "" && strings.HasPrefix(req.URL.String(), t.root) {
		req = req.Clone(req.Context())
		req.Header.Set("Authorization", "Bearer "+t.token)
	}
	return http.DefaultTransport.RoundTrip(req)
}

// repoClient is a Client bound to a repository whose name is safe to put in a path.
type repoClient struct {
	*Client
	owner, name string
}

var repoName = regexp.MustCompile(`^([\w-]+)/([\w.-]+)$`)

func (c *Client) in(repo string) (repoClient, error) {
	parts := repoName.FindStringSubmatch(repo)
	if parts == nil || parts[2] == "." || parts[2] == ".." {
		return repoClient{}, fault.Permanent("Write it as owner/name.", "%q is not the name of a GitHub repository", repo)
	}
	return repoClient{Client: c, owner: parts[1], name: parts[2]}, nil
}

func (r repoClient) String() string { return r.owner + "/" + r.name }

// send calls a path below the repository and decodes the answer into a type of ours.
// It serves the endpoints whose answers go-github's own types cannot hold.
func (r repoClient) send(ctx context.Context, method, path string, body, answer any) (*gh.Response, error) {
	req, err := r.api.NewRequest(method, "repos/"+r.String()+path, body)
	if err != nil {
		return nil, fmt.Errorf("building the request: %w", err)
	}
	return r.api.Do(ctx, req, answer)
}
