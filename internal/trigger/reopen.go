package trigger

import (
	"context"
	"errors"

	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

// reopenTask reopens the newest task that the filter selects, if the task is closed, its pull request is open again,
// and no other task has its branch or its issue.
func (s *issueSync) reopenTask(ctx context.Context, filter store.TaskFilter) error {
	filter.Repo = s.ref.Repo
	filter.ByCreation = true
	filter.Limit = 1
	tasks, err := s.reconciler.Store.Tasks(ctx, filter)
	if err != nil || len(tasks) == 0 || !tasks[0].ClosedWithPullRequest() {
		return err
	}
	t := tasks[0]
	overlaps := []store.TaskFilter{{HeadRef: t.HeadRef}}
	if t.Issue.Exists() {
		overlaps = append(overlaps, store.TaskFilter{Issue: t.Issue.Number})
	}
	for _, overlap := range overlaps {
		if others, err := s.liveTasks(ctx, overlap); err != nil || len(others) > 0 {
			return err
		}
	}
	if pull, err := s.client.PullRequest(ctx, s.ref.Repo, t.PullRequest.Number); err != nil || !pull.Open {
		return err
	}
	_, err = s.reconciler.Store.Apply(ctx, t.ID, task.PullRequestReopened{})
	if errors.Is(err, task.ErrStale) {
		return nil
	}
	return err
}
