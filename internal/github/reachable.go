package github

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	gh "github.com/google/go-github/v62/github"
)

type listedRepository struct {
	FullName    string `json:"full_name"`
	Archived    bool
	Permissions struct{ Push bool }
}

// WritableRepositories returns the names of the repositories that the App is installed on or that the machine user can
// push to, except archived ones. If it returns an error, names still holds those that it could list.
func (c *Client) WritableRepositories(ctx context.Context) (names []string, err error) {
	var all []listedRepository
	if c.hasMachineUser() {
		all, err = listFrom[listedRepository](ctx, c.api, "user/repos", nil)
		all = slices.DeleteFunc(all, func(repo listedRepository) bool { return !repo.Permissions.Push })
		err = c.classify(err, "listing the machine user's repositories")
	}
	if c.app != nil {
		installations, failure := listFrom[installation](ctx, c.apiAs(c.app.credential), "app/installations", nil)
		err = errors.Join(err, c.classify(failure, "listing the installations of the GitHub App"))
		for _, found := range installations {
			if found.SuspendedAt == nil {
				repos, failure := c.repositoriesOf(ctx, found)
				all = append(all, repos...)
				err = errors.Join(err, failure)
			}
		}
	}
	for _, repo := range all {
		if !repo.Archived {
			names = append(names, repo.FullName)
		}
	}
	slices.Sort(names)
	return slices.Compact(names), err
}

func (c *Client) repositoriesOf(ctx context.Context, in installation) ([]listedRepository, error) {
	minted, err := c.mint(ctx, in, tokenRequest{Permissions: map[string]string{"metadata": "read"}})
	if err != nil {
		return nil, err
	}
	api := c.apiAs(credential{
		holder: installationAccount,
		token:  minted.Token,
		name:   in.quota() + " listing",
		quota:  in.quota(),
	}.fixed)
	repos, err := allPages(func(page gh.ListOptions) ([]listedRepository, *gh.Response, error) {
		var response struct{ Repositories []listedRepository }
		path := fmt.Sprintf("installation/repositories?page=%d&per_page=%d", page.Page, page.PerPage)
		resp, err := call(ctx, api, http.MethodGet, path, nil, &response)
		return response.Repositories, resp, err
	})
	return repos, c.classify(err, "listing the repositories of the GitHub App")
}
