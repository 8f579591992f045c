package admin

import (
	"context"
	"strings"

	"github.com/handoff/handoff/internal/refuse"
	"github.com/handoff/handoff/internal/settings"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/untrusted"
)

func isOwnerName(name string) bool { return settings.IsRepositoryName(name + "/repo") }

// Scope checks that a scope exists. A repository's name is returned in its stored letter case. Any valid owner's name
// counts as an organization.
func (s *Repositories) Scope(ctx context.Context, scope store.Scope) (store.Scope, error) {
	if scope.IsRepository() {
		repo, err := s.Repository(ctx, string(scope))
		return repo.Scope(), err
	}
	if scope != store.Instance && !isOwnerName(string(scope)) {
		return scope, refuse.Input("organization",
			"An organization's name is the owner in owner/repo, such as acme. %q cannot be one.",
			untrusted.Line(string(scope), 100))
	}
	return scope, nil
}

// ScopeToChange is like Scope, but first stores a repository that only its organization or the instance enables.
func (s *Repositories) ScopeToChange(ctx context.Context, scope store.Scope) (store.Scope, error) {
	if !scope.IsRepository() {
		return s.Scope(ctx, scope)
	}
	repo, err := s.Find(ctx, string(scope))
	if err != nil {
		return repo.Scope(), err
	}
	repo, err = s.EnsureStored(ctx, repo)
	return repo.Scope(), err
}

// AddToOrganization stores a repository of an enabled organization before its first use, so that it can have settings
// or opt out.
func (s *Repositories) AddToOrganization(
	ctx context.Context, organization store.Scope, given string,
) (store.Scope, error) {
	name, err := repositoryOf(organization, given, "repository")
	if err != nil {
		return "", err
	}
	return s.ScopeToChange(ctx, store.Scope(name))
}

// repositoryOf returns the full name of an organization's repository, which may be given without its owner.
func repositoryOf(organization store.Scope, given, field string) (string, error) {
	name := untrusted.Pasted(given)
	if !store.Scope(name).IsRepository() {
		name = string(organization) + "/" + name
	}
	if !settings.IsRepositoryName(name) ||
		!strings.EqualFold(string(store.Scope(name).Organization()), string(organization)) {
		return "", refuse.Input(field, "%q is not the name of a repository of %s.", untrusted.Line(given, 100),
			organization)
	}
	return name, nil
}
