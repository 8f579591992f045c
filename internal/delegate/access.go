package delegate

import (
	"context"
	"errors"
	"strings"
	"sync"

	"github.com/handoff/handoff/internal/settings"
	"github.com/handoff/handoff/internal/store"
)

// parallelLookups stays well below the concurrency at which GitHub's secondary rate limit starts.
const parallelLookups = 8

// Access is a repository, and a person's role in it.
type Access struct {
	store.Repository
	Role store.Role
}

// Role returns what a person may do in a repository. An instance admin may do anything, anywhere.
// Nobody else has a role in one that is switched off or does not exist.
func (s *Service) Role(ctx context.Context, user store.User, name string) (store.Role, error) {
	if user.IsAdmin {
		return store.RepositoryAdmin, nil
	}
	if !repositoryName.MatchString(name) {
		return store.NoRole, nil
	}
	repo, err := s.RepositoryOrNew(ctx, name) // A level above may enable it.
	if err != nil {
		return store.NoRole, err
	}
	stack, err := s.Settings.Policy(ctx, repo)
	if err != nil || !stack.Agent().Allowed {
		return store.NoRole, err
	}
	if repo.OnGitHub() {
		return s.RoleOnGitHub(ctx, user, repo.Name), nil
	}
	grants, err := s.Store.Grants(ctx, user.ID)
	return grants.On(repo.Name), err
}

// Accessible returns the known repositories in which a person has a role, by name.
func (s *Service) Accessible(ctx context.Context, user store.User) ([]Access, error) {
	repos, reposErr := s.Store.Repositories(ctx)
	policies, policiesErr := s.Store.Policies(ctx)
	grants, grantsErr := s.Store.Grants(ctx, user.ID)
	if err := errors.Join(reposErr, policiesErr, grantsErr); err != nil {
		return nil, err
	}
	roles := make([]store.Role, len(repos))
	slots := make(chan struct{}, parallelLookups)
	var lookups sync.WaitGroup
	for i, repo := range repos {
		switch {
		case user.IsAdmin:
			roles[i] = store.RepositoryAdmin
		case !settings.StackOf(policies, repo).Agent().Allowed:
		case repo.OnGitHub():
			slots <- struct{}{}
			lookups.Go(func() {
				roles[i] = s.RoleOnGitHub(ctx, user, repo.Name)
				<-slots
			})
		default:
			roles[i] = grants.On(repo.Name)
		}
	}
	lookups.Wait()
	var accessible []Access
	for i, role := range roles {
		if role != store.NoRole {
			accessible = append(accessible, Access{repos[i], role})
		}
	}
	return accessible, nil
}

// VisibleTasks returns a filter that selects only tasks which a person may see.
func (s *Service) VisibleTasks(ctx context.Context, user store.User) (store.TaskFilter, error) {
	if user.IsAdmin {
		return store.TaskFilter{}, nil
	}
	accessible, err := s.Accessible(ctx, user)
	filter := store.TaskFilter{Within: []string{}}
	for _, repo := range accessible {
		filter.Within = append(filter.Within, repo.Name)
	}
	return filter, err
}

type limitedKey struct{}

// OnBehalfOf marks a context as a person's, so that the verbs keep from them what is for instance admins alone.
func OnBehalfOf(ctx context.Context, user store.User) context.Context {
	return context.WithValue(ctx, limitedKey{}, !user.IsAdmin)
}

func isLimited(ctx context.Context) bool { return ctx.Value(limitedKey{}) == true }

// checkReservedRegistry refuses a new address, because the server would fetch from it and show the answer.
func (s *Service) checkReservedRegistry(ctx context.Context, scope store.Scope, address *string) error {
	if address == nil || !isLimited(ctx) {
		return nil
	}
	own, _, err := s.Policy(ctx, scope)
	if err == nil && pasted(*address) != own.RegistryURL {
		return refuse("registry_url", "Only an admin of Handoff can change the registry's address.")
	}
	return err
}

// checkReservedSettings covers the git URL because it could name any repository on the server's disk.
func checkReservedSettings(ctx context.Context, before store.Repository, change RepositoryChange) error {
	if !isLimited(ctx) {
		return nil
	}
	if change.Agent != nil {
		return refuse("", "Only an admin of Handoff can switch a repository on or off.")
	}
	if change.SecondReviewer != nil && *change.SecondReviewer == before.SoloReview {
		return refuse("require_second_reviewer", "Only an admin of Handoff can change the second-reviewer rule.")
	}
	if change.GitURL != nil && strings.TrimSpace(*change.GitURL) != before.GitURL {
		return refuse("git_url", "Only an admin of Handoff can change the git URL.")
	}
	return nil
}
