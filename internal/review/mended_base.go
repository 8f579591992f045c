package review

import (
	"context"
	"errors"

	"github.com/handoff/handoff/internal/task"
)

// UpdateForMendedBase merges the current base into the branch of a task that has waited for a check to pass there.
// Nobody asked for it, so the commit is made for the task's requester. It returns task.ErrStale if the task has
// changed.
func (s *Service) UpdateForMendedBase(ctx context.Context, t task.Task) error {
	_, err := s.update(ctx, t, t.Requester, task.MendedBaseConflicts{})
	if errors.Is(err, errOvertaken) {
		return task.ErrStale
	}
	return err
}
