package github

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
)

// ErrMoved is returned by Reader.Get when GitHub redirects to another repository, as it does for a transferred issue.
var ErrMoved = errors.New("it has moved to another repository")

// Reader gives read-only access to the raw REST API, with the credential that Handoff uses in one repository.
// It is for callers that pass GitHub's JSON on, such as the MCP server. Other code uses Client's typed methods.
type Reader struct{ repo repoClient }

// Reader returns a Reader for repo. It sends no request.
func (c *Client) Reader(repo string) (Reader, error) {
	r, err := c.forRepo(repo)
	return Reader{r}, err
}

// Get reads a path relative to the API's root, such as repos/acme/widgets/tags. The caller must escape the path.
// It returns the response's body and the number of the next page, or 0 on the last page.
func (r Reader) Get(ctx context.Context, path string, query url.Values) (body []byte, nextPage int, err error) {
	req, err := r.repo.api.NewRequest(http.MethodGet, strings.TrimSuffix(path+"?"+query.Encode(), "?"), nil)
	if err != nil {
		return nil, 0, err
	}
	var buffer bytes.Buffer
	resp, err := r.repo.api.Do(ctx, req, &buffer)
	err = r.repo.classify(err, "reading %s", path)
	if err != nil {
		return nil, 0, err
	}
	reached := resp.Request.URL
	if reached.Path != req.URL.Path && !r.inRepository(ctx, reached) {
		return nil, 0, ErrMoved
	}
	return buffer.Bytes(), resp.NextPage, nil
}

// inRepository reports whether the target of a redirect is still in the repository. GitHub redirects by repository ID
// both when the repository was renamed and when an issue was transferred to another.
func (r Reader) inRepository(ctx context.Context, target *url.URL) bool {
	path := strings.TrimPrefix(target.String(), r.repo.api.BaseURL.String())
	if strings.HasPrefix(path, "repos/"+r.repo.String()+"/") {
		return true
	}
	var repo struct{ ID int64 }
	_, err := r.repo.send(ctx, http.MethodGet, "", nil, &repo)
	return err == nil && strings.HasPrefix(path, fmt.Sprintf("repositories/%d/", repo.ID))
}

// JobLog returns the lines of an Actions job's log that lead up to its last error, or else the end of the log.
func (r Reader) JobLog(ctx context.Context, job int64) (string, error) {
	log, err := r.repo.jobLog(ctx, job)
	return log, r.repo.classify(err, "downloading the log of job %d", job)
}
