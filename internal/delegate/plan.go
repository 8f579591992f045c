package delegate

import (
	"context"
	"errors"
	"fmt"

	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

// ApprovePlan lets the agent carry out the plan that a person saw, and no later one.
func (s *Service) ApprovePlan(ctx context.Context, by store.User, id string, revision int) (task.Task, error) {
	if t, _, err := s.resumable(ctx, id); err != nil {
		return t, err
	}
	t, err := s.Store.Apply(ctx, id, task.PlanApproved{Revision: revision, By: by.Name})
	if errors.Is(err, task.ErrStale) {
		err = fmt.Errorf("%w: that plan is not the one that waits for approval", err)
	}
	return t, err
}
