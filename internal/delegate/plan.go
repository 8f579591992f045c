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
