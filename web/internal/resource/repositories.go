package resource

import (
	"cmp"
	"context"
	"slices"

	"github.com/handoff/handoff/internal/policy"
	"github.com/handoff/handoff/internal/settings"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/web/internal/httpx"
)

// RepositoriesFor returns the repositories in which the visitor has at least the role.
func (s *Service) RepositoriesFor(ctx context.Context, least store.Role) ([]RepositoryState, store.Policies, error) {
	policies, policiesErr := s.store.Policies(ctx)
	accessible, err := s.access.Accessible(ctx, httpx.VisitorIn(ctx).User)
	var states []RepositoryState
	for _, repo := range accessible {
		if repo.Role >= least {
			stack := settings.StackOf(policies, repo.Repository)
			states = append(states, RepositoryState{repo.Repository, stack.Agent(), repo.Role, stack})
		}
	}
	return states, policies, cmp.Or(err, policiesErr)
}

// Readiness is what a task needs before it can run.
type Readiness struct {
	Models       []settings.Model
	Repositories []RepositoryState
	// EnabledWidely means that the instance or an organization enables repositories that nobody has added.
	EnabledWidely bool
}

// RepositoryState is a repository, and whether policy lets the agent work in it.
type RepositoryState struct {
	store.Repository
	Agent policy.Decision
	// Role is the visitor's.
	Role   store.Role
	Policy policy.Stack
}

// Ready reports whether a task could run.
func (c Readiness) Ready() bool {
	return len(c.Models) > 0 &&
		(c.EnabledWidely || slices.ContainsFunc(c.Repositories, func(r RepositoryState) bool { return r.Agent.Allowed }))
}

func (s *Service) LoadReadiness(ctx context.Context) (c Readiness, err error) {
	var policies store.Policies
	c.Models, err = s.settings.Models(ctx)
	if err == nil {
		c.Repositories, policies, err = s.RepositoriesFor(ctx, store.Writer)
	}
	for scope := range policies {
		c.EnabledWidely = c.EnabledWidely ||
			settings.StackAt(policies, store.Scope(scope).Organization()).Agent().Allowed
	}
	return c, err
}
