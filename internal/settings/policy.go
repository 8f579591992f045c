package settings

import (
	"context"
	"slices"
	"time"

	"github.com/handoff/handoff/internal/policy"
	"github.com/handoff/handoff/internal/store"
)

// Policy returns the policies that apply to a repository: the instance's, its organization's and its own.
func (s *Settings) Policy(ctx context.Context, repo store.Repository) (policy.Stack, error) {
	policies, err := s.Store.Policies(ctx, repo.Scope().Lineage()...)
	return StackOf(policies, repo), err
}

// StackOf is Policy for policies that are already loaded.
func StackOf(policies store.Policies, repo store.Repository) policy.Stack {
	stack := StackAt(policies, repo.Scope())
	switch {
	case repo.OptedOut:
		stack.Repository.Agent = policy.Disabled
	case repo.Enabled:
		stack.Repository.Agent = policy.Enabled
	}
	return stack
}

// StackAt returns the policies from the instance down to a scope. It lacks a repository's own on/off switch, which is
// stored with the repository and added by StackOf.
func StackAt(policies store.Policies, scope store.Scope) (stack policy.Stack) {
	levels := []*policy.Level{&stack.Instance, &stack.Organization, &stack.Repository}
	for i, each := range scope.Lineage() {
		*levels[i] = policies.Of(each).Level
	}
	return stack
}

// AgentChangedAt returns when the agent was last switched on or off for a repository, at any level.
func (s *Settings) AgentChangedAt(ctx context.Context, repo store.Repository) (time.Time, error) {
	policies, err := s.Store.Policies(ctx, repo.Scope().Lineage()...)
	changes := []time.Time{repo.EnabledAt}
	for _, level := range policies {
		changes = append(changes, level.AgentChangedAt)
	}
	return slices.MaxFunc(changes, time.Time.Compare), err
}
