package github

import (
	"context"
	"encoding/json"
	"net/http"

	gh "github.com/google/go-github/v62/github"
)

// Repository describes a repository. CanPush refers to the account that Handoff uses there.
type Repository struct {
	ID                      int64
	FullName, DefaultBranch string
	CanPush, Archived       bool
}

// repositoryResponse overrides go-github's CustomProperties, which fails to decode a property that is a list.
type repositoryResponse struct {
	gh.Repository
	CustomProperties json.RawMessage `json:"custom_properties"`
}

// Repository reads repo. After a rename, FullName is the new name.
func (c *Client) Repository(ctx context.Context, repo string) (Repository, error) {
	r, err := c.forRepo(repo)
	if err != nil {
		return Repository{}, err
	}
	var found repositoryResponse
	read := func() error {
		_, err := r.send(ctx, http.MethodGet, "", nil, &found)
		return r.classify(err, "reading the repository %s", r)
	}
	err = read()
	if c.app != nil && refused(err, http.StatusNotFound) {
		c.appAccess.Delete(r.key()) // The cached token may be for the repository that had this name before.
		err = read()
	}
	defer c.redirected.Delete(r.key())
	if err != nil {
		return Repository{}, err
	}
	installed, err := r.installation(ctx)
	if err != nil {
		return Repository{}, err
	}
	canPush := found.Permissions["push"]
	if installed.ID != 0 {
		// The repository's permissions field applies only to users.
		canPush = installed.Permissions["contents"] == "write"
	}
	return Repository{
		ID:            found.GetID(),
		FullName:      found.GetFullName(),
		DefaultBranch: found.GetDefaultBranch(),
		CanPush:       canPush,
		Archived:      found.GetArchived(),
	}, nil
}
