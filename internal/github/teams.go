package github

import (
	"context"
	"net/url"

	gh "github.com/google/go-github/v62/github"
)

// TeamMembers returns the account IDs of a team's members, including those of its child teams. The team belongs to the
// organization that owns repo.
func (c *Client) TeamMembers(ctx context.Context, repo, slug string) ([]int64, error) {
	r, err := c.forRepo(repo)
	if err != nil {
		return nil, err
	}
	members, err := allPages(func(page gh.ListOptions) ([]*gh.User, *gh.Response, error) {
		options := &gh.TeamListTeamMembersOptions{ListOptions: page}
		return r.api.Teams.ListTeamMembersBySlug(ctx, r.owner, url.PathEscape(slug), options)
	})
	if err != nil {
		return nil, r.classify(err, "listing the members of the team %s/%s", r.owner, slug)
	}
	ids := make([]int64, len(members))
	for i, member := range members {
		ids[i] = member.GetID()
	}
	return ids, nil
}
