package github

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/lazyregexp"
)

// ErrForeignHost means that an image, or a redirect on the way to it, is not on one of GitHub's own hosts.
var ErrForeignHost = errors.New("it is not on one of GitHub's own hosts")

// publicImageHosts serve github.com's uploads and raw files. camo.githubusercontent.com is left out, because it relays
// any site's images. The last is the bucket that github.com redirects an upload to.
var publicImageHosts = []string{
	"user-images.githubusercontent.com", "private-user-images.githubusercontent.com", "raw.githubusercontent.com",
	"media.githubusercontent.com", "objects.githubusercontent.com",
	"github-production-user-asset-6210df.s3.amazonaws.com",
}

// uploadPath matches the paths of uploads on the web host: today's, Enterprise Server's older one, and github.com's.
var uploadPath = lazyregexp.New(
	`^/(user-attachments/assets|storage/user/\d+/files|[\w-]+/[\w.-]+/assets/\d+)/[\w-]+$`)

// Body is the API's path, below a repository, of something that a person wrote.
type Body string

// IssueBody is the description of an issue or a pull request.
func IssueBody(number int) Body { return Body(fmt.Sprint("/issues/", number)) }

// CommentBody is a comment in a conversation.
func CommentBody(id int64) Body { return Body(fmt.Sprint("/issues/comments/", id)) }

// ReviewBody is the summary of a review.
func ReviewBody(number int, id int64) Body {
	return Body(fmt.Sprint(pullPath(number), "/reviews/", id))
}

// ReviewCommentBody is a comment on a diff.
func ReviewCommentBody(id int64) Body { return Body(fmt.Sprint("/pulls/comments/", id)) }

// Rendered returns a body as GitHub's page shows it. There an upload has a signed address, which works for five minutes
// without a token. An App has no other way to read the uploads of a private repository.
func (c *Client) Rendered(ctx context.Context, repo string, body Body) (string, error) {
	r, err := c.forRepo(repo)
	if err != nil {
		return "", err
	}
	req, err := r.api.NewRequest(http.MethodGet, "repos/"+r.String()+string(body), nil)
	if err != nil {
		return "", fmt.Errorf("building the request: %w", err)
	}
	req.Header.Set("Accept", "application/vnd.github.full+json")
	req.Header.Set("Cache-Control", "no-store") // The signatures of a stored answer would have expired.
	var rendered struct {
		HTML string `json:"body_html"`
	}
	_, err = r.api.Do(ctx, req, &rendered)
	return rendered.HTML, r.classify(err, "reading the images of %s%s", r, body)
}

// ServesImage reports whether an address is on one of GitHub's own hosts.
func (c *Client) ServesImage(address string) bool {
	u, err := url.Parse(address)
	return err == nil && servesImages(c.web, u)
}

func servesImages(web, u *url.URL) bool {
	host := hostOf(u)
	switch {
	case u.Scheme != web.Scheme || u.User != nil:
		return false
	case host == web.Host:
		return true
	case web.Host == publicHost:
		return slices.Contains(publicImageHosts, host)
	case isCloud(web):
		return strings.HasSuffix(host, "."+web.Host)
	}
	return host == "media."+web.Host || host == "raw."+web.Host
}

func hostOf(u *url.URL) string { return strings.TrimSuffix(strings.ToLower(u.Host), ":443") }

// Image downloads up to maxBytes of an image that something in the repository shows. No error has the address, which
// may be signed.
func (c *Client) Image(ctx context.Context, repo, address string, maxBytes int64) ([]byte, error) {
	r, err := c.forRepo(repo)
	if err != nil {
		return nil, err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, ErrForeignHost
	}
	req.Header.Set("User-Agent", userAgent)
	resp, err := (&http.Client{Timeout: requestTimeout, Transport: imageTransport{r}}).Do(req)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("GitHub answered %d", resp.StatusCode)
	}
	return io.ReadAll(io.LimitReader(resp.Body, maxBytes))
}

// imageTransport judges each request by itself, so a redirect leads neither the request nor the token anywhere else.
type imageTransport struct{ repo repoClient }

func (t imageTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	web := t.repo.web
	if !servesImages(web, req.URL) {
		return nil, ErrForeignHost
	}
	// Any other path could be a file of a repository that the issue's author may not read.
	if hostOf(req.URL) == web.Host && uploadPath.MatchString(req.URL.Path) {
		as, err := t.repo.credential(req.Context(), fullAccess)
		if err != nil {
			return nil, err
		}
		if as.token != "" {
			req = req.Clone(req.Context())
			req.Header.Set("Authorization", "Bearer "+as.token)
		}
	}
	return connections.RoundTrip(req)
}
