package admin

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/handoff/handoff/internal/policy"
	"github.com/handoff/handoff/internal/settings"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/workspace/firewall"
)

// applyToTasks brings the open tasks under a scope in line with the policy that has just been saved. It stops those
// that run where the agent is off, and marks the blocks that a rule now allows. It is safe to repeat.
func (s *Repositories) applyToTasks(ctx context.Context, by store.User, scope store.Scope) error {
	ctx = context.WithoutCancel(ctx) // The policy is saved, even if the browser has left.
	repos, err := s.Store.Repositories(ctx)
	if err != nil {
		return err
	}
	policies, err := s.Store.Policies(ctx)
	if err != nil {
		return err
	}
	for _, repo := range repos {
		if !scope.Includes(repo.Scope()) {
			continue
		}
		if err := s.applyToTasksOf(ctx, by, repo, settings.StackOf(policies, repo)); err != nil {
			return fmt.Errorf("applying the policy to the tasks of %s: %w", repo.Name, err)
		}
	}
	return nil
}

func (s *Repositories) applyToTasksOf(
	ctx context.Context, by store.User, repo store.Repository, stack policy.Stack,
) error {
	if stack.Agent().Allowed && len(stack.Rules()) == 0 {
		return nil
	}
	open, err := s.Store.OpenTasks(ctx, repo.Name)
	if err != nil {
		return err
	}
	for _, t := range open {
		for _, fact := range factsFor(t, stack, by) {
			_, err := s.Store.Apply(ctx, t.ID, fact)
			if err != nil && !errors.Is(err, task.ErrStale) && !errors.Is(err, store.ErrNotFound) {
				return err
			}
		}
	}
	return nil
}

// factsFor returns what a policy means for one open task.
func factsFor(t task.Task, stack policy.Stack, by store.User) (facts []task.Fact) {
	gathersEvidence := t.Phase == task.InReview && t.EvidencePending()
	if !stack.Agent().Allowed && (t.Phase.Running() || gathersEvidence) {
		facts = append(facts, task.StopRequested{By: by.Name, SwitchedOff: true})
	}
	for _, flag := range t.Flags {
		wanted := flag.Suggestion()
		lifts := func(rule policy.Rule) bool {
			return (rule.ByAdmin || flag.PrivateRule == "") && firewall.Includes(rule.Text, wanted)
		}
		if wanted != "" && slices.ContainsFunc(stack.Rules(), lifts) {
			facts = append(facts, task.BlockLifted{Rule: wanted, By: by.Name})
		}
	}
	return facts
}
