package github

import (
	"context"
	"errors"
	"slices"
	"strings"
)

// ListedRepository is a repository in one of GitHub's listings.
type ListedRepository struct {
	ID          int64
	FullName    string `json:"full_name"`
	Archived    bool
	Permissions struct{ Push, Admin bool }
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
		c.coverage.mu.Lock()
		installed, failure := c.listCoverage(ctx)
		c.coverage.mu.Unlock()
		all = append(all, installed...)
		err = errors.Join(err, failure)
	}
	slices.SortFunc(all, func(a, b ListedRepository) int { return strings.Compare(a.FullName, b.FullName) })
	return slices.CompactFunc(all, func(a, b ListedRepository) bool { return a.ID == b.ID }), err
}
