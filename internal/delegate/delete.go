package delegate

import (
	"context"
	"errors"

	"github.com/handoff/handoff/internal/refuse"
	"github.com/handoff/handoff/internal/task"
)

// Delete removes a task that is not running, with its log and files. Its branch and any pull request stay.
func (s *Tasks) Delete(ctx context.Context, id string) error {
	t, err := s.Store.DeleteTask(ctx, id)
	if errors.Is(err, task.ErrStale) {
		return refuse.InPhase(t.Phase, "be deleted")
	}
	return err
}
