package github

import (
	"context"
	"fmt"
	"net/http"
)

// NewestOpenPullRequests returns the newest 100 open pull requests.
func (c *Client) NewestOpenPullRequests(ctx context.Context, repo string) ([]PullRequest, error) {
	r, err := c.forRepo(repo)
	if err != nil {
		return nil, err
	}
	var pulls []pullResponse
	_, err = r.send(ctx, http.MethodGet, fmt.Sprintf("/pulls?state=open&per_page=%d", MaxPageSize), nil, &pulls)
	return convert(pulls, pullResponse.pullRequest), r.classify(err, "listing the pull requests of %s", r)
}
