package client

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/lazyregexp"
)

var repositoryName = lazyregexp.New(`^[\w.-]+/[\w.-]+$`)

// Repository is a repository as the API describes it.
type Repository struct {
	Name          string
	Enabled       bool
	EnabledReason string `json:"enabled_reason"`
	// Role is the caller's role in the repository: read, write or admin.
	Role string
	// GitURL is empty for a repository on GitHub.
	GitURL        string `json:"git_url"`
	DefaultBranch string `json:"default_branch"`
	BranchPrefix  string `json:"branch_prefix"`
}

func checkRepositoryName(name string) error {
	if !repositoryName.MatchString(name) {
		return fmt.Errorf("a repository's name has the form owner/repo, and %q does not", name)
	}
	return nil
}

// Repository returns the repository of that name.
func (c *Client) Repository(ctx context.Context, name string) (repo Repository, err error) {
	if err := checkRepositoryName(name); err != nil {
		return repo, err
	}
	err = c.get(ctx, "/repos/"+name, &repo)
	return repo, err
}

// RepositoryAt returns the server's repository for a checkout's remotes. It prefers an enabled repository, and then an
// earlier remote.
func (c *Client) RepositoryAt(ctx context.Context, remotes []Remote) (Repository, error) {
	var list struct{ Repositories []Repository }
	if err := c.get(ctx, "/repos", &list); err != nil {
		return Repository{}, err
	}
	var found []Repository
	var tried []string
	for _, remote := range remotes {
		found = append(found, remote.matches(list.Repositories)...)
		tried = append(tried, remote.String())
	}
	if len(found) > 0 {
		firstEnabled := slices.IndexFunc(found, func(r Repository) bool { return r.Enabled })
		return found[max(0, firstEnabled)], nil
	}
	// A repository that is enabled through its organization is not listed before its first task, so ask for it by name.
	for _, remote := range remotes {
		name := parseAddress(remote.URL).gitHubName()
		if name == "" {
			continue
		}
		repo, err := c.Repository(ctx, name)
		if err != nil && !Refused(err) {
			return repo, err
		}
		if err == nil && remote.Holds(repo) {
			return repo, nil
		}
	}
	return Repository{}, fmt.Errorf(
		"%s has no repository for %s; an admin can add it in Settings, or name one with --repo", c.address,
		strings.Join(slices.Compact(tried), " or "),
	)
}
