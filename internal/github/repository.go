package github

import (
	"context"
	"encoding/json"
	"net/http"

	gh "github.com/google/go-github/v62/github"
)

// Repository is a repository as whoever acts in it sees it.
type Repository struct {
	FullName, DefaultBranch string
	CanPush, Archived       bool
}

// repositoryAnswer hides go-github's CustomProperties, which fails on a property that holds a list.
type repositoryAnswer struct {
	gh.Repository
	CustomProperties json.RawMessage `json:"custom_properties"`
}

// Repository reads repo. After a rename, FullName is the new name.
func (c *Client) Repository(ctx context.Context, repo string) (Repository, error) {
	r, err := c.in(repo)
	if err != nil {
		return Repository{}, err
	}
	var found repositoryAnswer
	if _, err := r.send(ctx, http.MethodGet, "", nil, &found); err != nil {
		return Repository{}, r.classify(err, "reading the repository %s", r)
	}
	installed, err := r.installation(ctx)
	if err != nil {
		return Repository{}, err
	}
	canPush := found.Permissions["push"]
	if installed.ID != 0 {
		canPush = installed.Permissions["contents"] == "write" // The repository's own field describes people.
	}
	return Repository{
		FullName:      found.GetFullName(),
		DefaultBranch: found.GetDefaultBranch(),
		CanPush:       canPush,
		Archived:      found.GetArchived(),
	}, nil
}
