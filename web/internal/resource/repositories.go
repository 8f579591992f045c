package resource

import (
	"context"
	"fmt"
	"slices"

	"github.com/handoff/handoff/internal/policy"
	"github.com/handoff/handoff/internal/settings"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/web/internal/httpx"
)

// RepositoriesFor returns the repositories in which the visitor has at least the given role, and all stored policies.
func (s *Service) RepositoriesFor(ctx context.Context, least store.Role) ([]RepositoryState, store.Policies, error) {
	policies, err := s.store.Policies(ctx)
	if err != nil {
		return nil, nil, fmt.Errorf("reading the policies: %w", err)
	}
	accessible, err := s.access.Accessible(ctx, httpx.VisitorIn(ctx).User)
	if err != nil {
		return nil, nil, fmt.Errorf("listing the visitor's repositories: %w", err)
	}
	var states []RepositoryState
	for _, repo := range accessible {
		if repo.Role >= least {
			stack := settings.StackOf(policies, repo.Repository)
			states = append(states, RepositoryState{repo.Repository, stack.Agent(), repo.Role, stack})
		}
	}
	return states, policies, nil
}

// Readiness has the models and repositories that are set up. A task needs one of each.
type Readiness struct {
	Models       []settings.Model
	Engines      []settings.Engine
	Repositories []RepositoryState
	// EnabledWidely means that the instance or an organization enables repositories that nobody has added.
	EnabledWidely bool
}

// RepositoryState is a repository, and whether policy lets the agent work in it.
type RepositoryState struct {
	store.Repository
	Agent policy.Decision
	// Role is the visitor's role in the repository.
	Role   store.Role
	Policy policy.Stack
}

// Ready reports whether a task could run.
func (c Readiness) Ready() bool {
	enabled := slices.ContainsFunc(c.Repositories, func(r RepositoryState) bool { return r.Agent.Allowed })
	return len(c.Models) > 0 && (enabled || c.EnabledWidely)
}

// LoadReadiness reads the models, and the repositories in which the visitor can start a task.
func (s *Service) LoadReadiness(ctx context.Context) (c Readiness, err error) {
	var policies store.Policies
	c.Models, err = s.settings.Models(ctx)
	if err != nil {
		return c, fmt.Errorf("reading the models: %w", err)
	}
	c.Engines, err = s.settings.Engines(ctx)
	if err != nil {
		return c, fmt.Errorf("reading the engines: %w", err)
	}
	c.Repositories, policies, err = s.RepositoriesFor(ctx, store.Writer)
	for scope := range policies {
		c.EnabledWidely = c.EnabledWidely ||
			settings.StackAt(policies, store.Scope(scope).Organization()).Agent().Allowed
	}
	return c, err
}
