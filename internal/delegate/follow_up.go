package delegate

import (
	"context"
	"errors"

	"github.com/handoff/handoff/internal/refuse"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

// ApprovePush lets the commit that a person saw be pushed, and no later one.
func (s *Tasks) ApprovePush(ctx context.Context, _ store.User, id, commit string) (task.Task, error) {
	if t, _, err := s.Resumable(ctx, id); err != nil {
		return t, err
	}
	t, err := s.Store.Apply(ctx, id, task.PushApproved{Commit: commit})
	if errors.Is(err, task.ErrStale) {
		err = refuse.Lacks(t.Phase, "held push of that commit",
			"Open the task to see whether another push is held. To approve its changes, approve the task instead.")
	}
	return t, err
}

// ResolveConflicts has the base merged into a task's branch, and asks the agent to resolve the conflicts.
func (s *Tasks) ResolveConflicts(ctx context.Context, by store.User, id string) (task.Task, error) {
	t, err := s.Store.Task(ctx, id)
	if err != nil {
		return t, err
	}
	if !t.CanResolveConflicts() {
		if !t.Phase.Idle() {
			return t, refuse.InPhase(t.Phase, "start to resolve conflicts")
		}
		return t, refuse.Lacks(t.Phase, "conflicts to resolve", "Nothing needs to be done about its base branch.")
	}
	return s.send(ctx, by, id, task.MessageReceived{
		Message:   task.Message{Text: task.ResolveConflictsRequest},
		MergeBase: true,
	})
}

// RetryOutage retries every task in the repository that shares its issue with the given one, and that one too.
func (s *Tasks) RetryOutage(ctx context.Context, _ store.User, id string) (task.Task, error) {
	t, _, err := s.Resumable(ctx, id)
	if err != nil {
		return t, err
	}
	if !t.InOutage() {
		return t, refuse.Conflict("This task is not held up by an outage. If it has stopped, continue it by itself.")
	}
	stuck, err := s.Store.TasksWithSharedCause(ctx, t.Repo)
	if err != nil {
		return t, err
	}
	for _, other := range stuck {
		if other.SharedCause().BaseCheck != t.Escalation.BaseCheck {
			continue
		}
		if _, err := s.Store.Apply(ctx, other.ID, task.RetryRequested{}); err != nil && !errors.Is(err, task.ErrStale) {
			return t, err
		}
	}
	return s.Store.Task(ctx, id)
}
