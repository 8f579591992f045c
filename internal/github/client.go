// Package github is Handoff's adapter for GitHub's REST API and webhooks.
//
// Every Ensure method looks for an earlier result before it writes, so a caller may repeat the call after a crash or a
// lost response. Every error is classified with package fault.
package github

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unicode"

	gh "github.com/google/go-github/v62/github"

	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/lazyregexp"
)

const (
	requestTimeout = 30 * time.Second
	userAgent      = "handoff"
)

// Config says which GitHub to use, and as whom.
type Config struct {
	// WebURL is the address that people open in a browser. The default is https://github.com.
	WebURL string
	// Token belongs to the machine user. With neither it nor App, only public data can be read.
	Token string
	// App acts in the repositories where it is installed. The machine user acts in all others.
	App *App
	// AllowsOwner, if set, reports whether an account's installation of App counts.
	AllowsOwner func(context.Context, User) (bool, error)
}

// Client talks to one GitHub. It is safe for concurrent use. Reuse it, because it caches tokens and responses.
type Client struct {
	// api acts as the machine user.
	api         *gh.Client
	web, root   *url.URL
	machine     credential
	app         *signer
	allowsOwner func(context.Context, User) (bool, error)
	coverage    coverage
	// appAccess maps repoClient.key to the repository's *appAccess.
	appAccess   sync.Map
	limits      *limits
	cache       *cache
	viewer, bot atomic.Pointer[User]
	// redirected has the names for Redirected as its keys.
	redirected sync.Map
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
	c := &Client{
		web:         web,
		allowsOwner: cfg.AllowsOwner,
		root:        apiRoot(web),
		machine:     machineCredential(token),
		limits:      newLimits(),
		cache:       newCache(cacheSize),
	}
	c.api = c.apiAs(c.machine.fixed)
	if cfg.App != nil {
		c.app, err = newSigner(*cfg.App)
		if err != nil {
			return nil, err
		}
	}
	return c, nil
}

// apiAs returns a go-github client that authenticates with the credentials from source.
func (c *Client) apiAs(source credentialSource) *gh.Client {
	return c.apiOver(transport{client: c, source: source})
}

// apiOver returns a new go-github client. One is never shared between credentials, because go-github remembers an
// exhausted rate limit and would apply it to all of them.
func (c *Client) apiOver(t transport) *gh.Client {
	api := gh.NewClient(&http.Client{Timeout: requestTimeout, Transport: t, CheckRedirect: c.noteRedirect})
	api.BaseURL = c.root // WithEnterpriseURLs would guess the path from the host's name.
	api.UserAgent = userAgent
	return api
}

// WebURL returns the address of the web host, with no trailing slash.
func (c *Client) WebURL() string { return c.web.String() }

// APIURL returns the address of the REST API, with no trailing slash.
func (c *Client) APIURL() string { return strings.TrimSuffix(apiRoot(c.web).String(), "/") }

// GitURL returns the address to clone and push to. It holds no credential.
func (c *Client) GitURL(repo string) string { return c.WebURL() + "/" + repo + ".git" }

// repoClient is a Client bound to a repository whose name is safe to put in a path.
type repoClient struct {
	*Client
	// api authenticates as the App if it is installed on the repository, and otherwise as the machine user.
	api         *gh.Client
	owner, name string
}

var repoName = lazyregexp.New(`^([\w-]+)/([\w.-]+)$`)

// forRepo validates the name of a repository and returns a client for it.
func (c *Client) forRepo(repo string) (repoClient, error) { return c.forRepoWith(repo, fullAccess) }

// forRepoWith is forRepo with a limit on what an App's token may do.
func (c *Client) forRepoWith(repo string, access access) (repoClient, error) {
	parts := repoName.FindStringSubmatch(repo)
	if parts == nil || parts[2] == "." || parts[2] == ".." {
		return repoClient{}, fault.Permanent("Write it as owner/name.", "%q is not the name of a GitHub repository",
			repo)
	}
	r := repoClient{Client: c, owner: parts[1], name: parts[2]}
	t := transport{
		client: c,
		source: func(ctx context.Context) (credential, error) { return r.credential(ctx, access) },
		probe:  "repos/" + r.String(),
	}
	if c.app != nil {
		t.invalidate = r.invalidate
	}
	r.api = c.apiOver(t)
	return r, nil
}

func (r repoClient) String() string { return r.owner + "/" + r.name }

// send calls a path below the repository and decodes the response into result. It is for the endpoints whose responses
// go-github's own types cannot decode.
func (r repoClient) send(ctx context.Context, method, path string, body, result any) (*gh.Response, error) {
	return call(ctx, r.api, method, "repos/"+r.String()+path, body, result)
}

// call sends a request to a path relative to the API's root, and decodes the response into result.
func call(ctx context.Context, api *gh.Client, method, path string, body, result any) (*gh.Response, error) {
	req, err := api.NewRequest(method, path, body)
	if err != nil {
		return nil, fmt.Errorf("building the request: %w", err)
	}
	return api.Do(ctx, req, result)
}

// readIfOffered reads a path below the repository into result. It returns false, and no error, if the token, the GitHub
// plan or the server's version does not offer the endpoint.
func (r repoClient) readIfOffered(ctx context.Context, path, what string, result any) (bool, error) {
	_, err := r.send(ctx, http.MethodGet, path, nil, result)
	err = r.classify(err, "reading %s of %s", what, r)
	if IsUnavailable(err) {
		return false, nil
	}
	return err == nil, err
}
