package client

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

var repositoryName = regexp.MustCompile(`^[\w.-]+/[\w.-]+$`)

// Repository is one that the server knows.
type Repository struct {
	Name          string
	Enabled       bool
	EnabledReason string `json:"enabled_reason"`
	// Role is the caller's: read, write or admin.
	Role string
	// GitURL is empty for a repository on GitHub.
	GitURL        string `json:"git_url"`
	DefaultBranch string `json:"default_branch"`
}

func checkRepositoryName(name string) error {
	if !repositoryName.MatchString(name) {
		return fmt.Errorf("a repository's name has the form owner/repo, and %q does not", name)
	}
	return nil
}

// Repository returns the repository of that name.
func (c *Client) Repository(ctx context.Context, name string) (repo Repository, err error) {
	err = checkRepositoryName(name)
	if err == nil {
		err = c.get(ctx, "/repos/"+name, &repo)
	}
	return repo, err
}

// RepositoryAt returns the repository at the first of the remotes that has one. An enabled one comes first.
func (c *Client) RepositoryAt(ctx context.Context, remotes []Remote) (Repository, error) {
	var list struct{ Repositories []Repository }
	if err := c.get(ctx, "/repos", &list); err != nil {
		return Repository{}, err
	}
	var found []Repository
	var places []string
	for _, remote := range remotes {
		found = append(found, remote.matches(list.Repositories)...)
		places = append(places, remote.String())
	}
	if len(found) > 0 {
		return found[max(0, slices.IndexFunc(found, func(r Repository) bool { return r.Enabled }))], nil
	}
	// One that its organization enables is not listed before its first task.
	for _, remote := range remotes {
		if name := parseAddress(remote.URL).gitHubName(); name != "" {
			if repo, err := c.Repository(ctx, name); err == nil && remote.Holds(repo) {
				return repo, nil
			} else if err != nil && !Refused(err) {
				return repo, err
			}
		}
	}
	return Repository{}, fmt.Errorf(
		"%s has no repository for %s; an admin can add it in Settings, or name one with --repo", c.address,
		strings.Join(slices.Compact(places), " or "),
	)
}
