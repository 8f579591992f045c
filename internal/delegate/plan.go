package delegate

import (
	"context"
	"errors"

	"github.com/handoff/handoff/internal/refuse"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

// ApprovePlan lets the agent carry out the plan that a person saw, and no later one.
func (s *Tasks) ApprovePlan(ctx context.Context, by store.User, id string, revision int) (task.Task, error) {
	if t, _, err := s.Resumable(ctx, id); err != nil {
		return t, err
	}
	t, err := s.Store.Apply(ctx, id, task.PlanApproved{Revision: revision, By: by.Name})
	if errors.Is(err, task.ErrStale) {
		err = refuse.Lacks(t.Phase, "such plan waiting for approval", "Reload it to see its current plan.")
	}
	return t, err
}

// EditPlan replaces the plan that a person saw with their version. If the waiting plan already has that text, nothing
// changes.
func (s *Tasks) EditPlan(ctx context.Context, by store.User, id string, revision int, text string) (task.Task, error) {
	t, mask, err := s.Resumable(ctx, id)
	if err != nil {
		return t, err
	}
	if err := checkLength("text", text); err != nil {
		return t, err
	}
	text = Typed(text, mask)
	if text == "" {
		return t, refuse.Input("text", "The plan is empty. Write what the agent should do.")
	}
	if t.AwaitsPlanApproval() && text == Typed(t.Plan.Text, mask) {
		return t, nil
	}
	person, err := s.Access.PersonOf(ctx, by)
	if err != nil {
		return t, err
	}
	t, err = s.Store.Apply(ctx, id, task.PlanEdited{Revision: revision, Text: text, By: person})
	if errors.Is(err, task.ErrStale) {
		err = refuse.Lacks(t.Phase, "such plan waiting for approval", "Read its current plan, and edit that.")
	}
	return t, err
}
