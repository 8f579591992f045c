package github

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	gh "github.com/google/go-github/v62/github"
)

// ListedRepository is a repository in one of GitHub's listings.
type ListedRepository struct {
	ID          int64
	FullName    string `json:"full_name"`
	Archived    bool
	Permissions struct{ Push bool }
}

// ReachableRepositories returns the repositories that the App is installed on or that the machine user can push to, by
// name. If it returns an error, all still holds those that it could list.
func (c *Client) ReachableRepositories(ctx context.Context) (all []ListedRepository, err error) {
	if c.hasMachineUser() {
		all, err = listFrom[ListedRepository](ctx, c.api, "user/repos", nil)
		all = slices.DeleteFunc(all, func(repo ListedRepository) bool { return !repo.Permissions.Push })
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
	slices.SortFunc(all, func(a, b ListedRepository) int { return strings.Compare(a.FullName, b.FullName) })
	return slices.CompactFunc(all, func(a, b ListedRepository) bool { return a.ID == b.ID }), err
}

func (c *Client) repositoriesOf(ctx context.Context, in installation) ([]ListedRepository, error) {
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
	repos, err := allPages(func(page gh.ListOptions) ([]ListedRepository, *gh.Response, error) {
		var response struct{ Repositories []ListedRepository }
		path := fmt.Sprintf("installation/repositories?page=%d&per_page=%d", page.Page, page.PerPage)
		resp, err := call(ctx, api, http.MethodGet, path, nil, &response)
		return response.Repositories, resp, err
	})
	return repos, c.classify(err, "listing the repositories of the GitHub App")
}
