package trigger

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/handoff/handoff/internal/access"
	"github.com/handoff/handoff/internal/github"
	"github.com/handoff/handoff/internal/settings"
	"github.com/handoff/handoff/internal/store"
)

// Webhooks turns GitHub's deliveries into jobs.
type Webhooks struct {
	Store  *store.Store
	Access *access.Checker
}

// Receive stores the jobs that a delivery causes. The caller has verified its signature.
func (w *Webhooks) Receive(ctx context.Context, hint github.Hint) error {
	if err := w.Access.ForgetAfter(ctx, hint); err != nil {
		return err
	}
	if !hint.ChangesInstallations() {
		return w.followHint(ctx, hint)
	}
	payload, err := json.Marshal(hint) // The job makes a worker drop its cached installations too.
	if err != nil {
		return err
	}
	// The job's key is a hash of the content. The delivery's ID is in a header, which the signature does not cover.
	return w.Store.AddDelivery(ctx, fmt.Sprintf("%x", sha256.Sum256(payload)), payload)
}

// followHint schedules a sync of the issue or pull request that a delivery names, and of the tasks that it concerns.
func (w *Webhooks) followHint(ctx context.Context, hint github.Hint) (err error) {
	if !settings.IsRepositoryName(hint.Repo) {
		return nil
	}
	if hint.MayTrigger() {
		err = w.Store.SyncIssueSoon(ctx, store.IssueRef{Repo: hint.Repo, Number: cmp.Or(hint.Issue, hint.PullRequest)})
	}
	if hint.SHA != "" {
		err = errors.Join(err, syncTasks(ctx, w.Store, store.TaskFilter{Repo: hint.Repo, HeadSHA: hint.SHA}))
	}
	if hint.PullRequest != 0 {
		err = errors.Join(err,
			syncTasks(ctx, w.Store, store.TaskFilter{Repo: hint.Repo, PullRequest: hint.PullRequest}))
	}
	return err
}

// syncTasks schedules the sync job of each task that the filter selects. That job reads the task's checks and pull
// request.
func syncTasks(ctx context.Context, db *store.Store, filter store.TaskFilter) error {
	tasks, err := db.Tasks(ctx, filter)
	for _, t := range tasks {
		err = errors.Join(err, db.SyncSoon(ctx, t.ID))
	}
	return err
}

// RunInstallationChange is the job for a stored delivery which says that the App's installations have changed.
func (w *Webhooks) RunInstallationChange(ctx context.Context, lease *store.Lease) (time.Duration, error) {
	var hint github.Hint
	if err := json.Unmarshal([]byte(lease.Payload), &hint); err != nil {
		return 0, fmt.Errorf("decoding the installation change: %w", err)
	}
	return 0, errors.Join(w.Access.ForgetAfter(ctx, hint), w.followHint(ctx, hint))
}
