package github

import (
	"context"
	"fmt"
	"net/http"
)

// NewestOpenPullRequests returns one page of them.
func (c *Client) NewestOpenPullRequests(ctx context.Context, repo string) ([]PullRequest, error) {
	r, err := c.in(repo)
	if err != nil {
		return nil, err
	}
	var pulls []pullAnswer
	_, err = r.send(ctx, http.MethodGet, fmt.Sprintf("/pulls?state=open&per_page=%d", MaxPageSize), nil, &pulls)
	return convert(pulls, pullAnswer.pullRequest), r.classify(err, "listing the pull requests of %s", r)
}
