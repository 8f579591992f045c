package trigger

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/handoff/handoff/internal/github"
	"github.com/handoff/handoff/internal/store"
)

// RunWebhook has the place and the tasks that a stored delivery points at looked at.
func (r *Reconciler) RunWebhook(ctx context.Context, lease *store.Lease) (time.Duration, error) {
	var hint github.Hint
	if err := json.Unmarshal([]byte(lease.Payload), &hint); err != nil {
		return 0, err
	}
	if err := r.ForgetAfter(ctx, hint); err != nil || hint.Repo == "" {
		return 0, err
	}
	var err error
	if hint.MayTrigger() {
		err = r.Store.LookSoon(ctx, store.Place{Repo: hint.Repo, Number: cmp.Or(hint.Issue, hint.PullRequest)})
	}
	if hint.SHA != "" {
		err = errors.Join(err, r.syncSoon(ctx, store.TaskFilter{Repo: hint.Repo, HeadSHA: hint.SHA}))
	}
	if hint.PullRequest != 0 {
		err = errors.Join(err, r.syncSoon(ctx, store.TaskFilter{Repo: hint.Repo, PullRequest: hint.PullRequest}))
	}
	return 0, err
}

func (r *Reconciler) syncSoon(ctx context.Context, filter store.TaskFilter) error {
	tasks, err := r.Store.Tasks(ctx, filter)
	for _, t := range tasks {
		err = errors.Join(err, r.Store.SyncSoon(ctx, t.ID))
	}
	return err
}
