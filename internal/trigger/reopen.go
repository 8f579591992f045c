package trigger

import (
	"context"
	"errors"

	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

// revive brings back the newest task that fits, if its pull request is open again and no other task has taken its place.
func (l *look) revive(ctx context.Context, filter store.TaskFilter) error {
	filter.Repo = l.Repo
	filter.ByCreation = true
	filter.Limit = 1
	tasks, err := l.reconciler.Store.Tasks(ctx, filter)
	if err != nil || len(tasks) == 0 || !tasks[0].CanReopen() {
		return err
	}
	t := tasks[0]
	places := []store.TaskFilter{{HeadRef: t.HeadRef}}
	if t.Issue.Exists() {
		places = append(places, store.TaskFilter{Issue: t.Issue.Number})
	}
	for _, place := range places {
		if rivals, err := l.liveTasks(ctx, place); err != nil || len(rivals) > 0 {
			return err
		}
	}
	if pull, err := l.client.PullRequest(ctx, l.Repo, t.PullRequest.Number); err != nil || !pull.Open {
		return err
	}
	_, err = l.reconciler.Store.Apply(ctx, t.ID, task.PullRequestReopened{})
	if errors.Is(err, task.ErrStale) {
		return nil
	}
	return err
}
