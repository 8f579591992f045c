package delegate

import (
	"context"
	"errors"
	"fmt"

	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

// ApprovePush lets the commit that a person saw be pushed, and no later one.
func (s *Service) ApprovePush(ctx context.Context, _ store.User, id, commit string) (task.Task, error) {
	if t, _, err := s.resumable(ctx, id); err != nil {
		return t, err
	}
	t, err := s.Store.Apply(ctx, id, task.PushApproved{Commit: commit})
	if errors.Is(err, task.ErrStale) {
		err = fmt.Errorf("%w: that commit is not the one that waits for approval", err)
	}
	return t, err
}

// ResolveConflicts has the base branch merged in, and the agent settle what conflicts.
func (s *Service) ResolveConflicts(ctx context.Context, by store.User, id string) (task.Task, error) {
	t, err := s.Store.Task(ctx, id)
	if err != nil {
		return t, err
	}
	if !t.CanResolveConflicts() {
		return t, fmt.Errorf("%w: it is not resting with a pull request that conflicts", task.ErrStale)
	}
	return s.send(ctx, by, id, "Resolve the conflicts with the base branch.", true)
}

// RetryOutage tries again every task of the repository that an outage has stopped, this one included.
func (s *Service) RetryOutage(ctx context.Context, _ store.User, id string) (task.Task, error) {
	t, _, err := s.resumable(ctx, id)
	if err != nil {
		return t, err
	}
	if !t.InOutage() {
		return t, fmt.Errorf("%w: no outage has stopped it", task.ErrStale)
	}
	stuck, err := s.Store.TasksInOutage(ctx, t.Repo)
	if err != nil {
		return t, err
	}
	for _, other := range stuck {
		if _, err := s.Store.Apply(ctx, other.ID, task.RetryRequested{}); err != nil && !errors.Is(err, task.ErrStale) {
			return t, err
		}
	}
	return s.Store.Task(ctx, id)
}
