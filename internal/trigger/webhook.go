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
	payload, err := json.Marshal(hint) // A worker remembers installations too.
	if err != nil {
		return err
	}
	// The delivery's header is not signed, so it is no fit key by itself.
	return w.Store.AddDelivery(ctx, fmt.Sprintf("%x", sha256.Sum256(payload)), payload)
}

// followHint has the place and the tasks that a delivery points at looked at.
func (w *Webhooks) followHint(ctx context.Context, hint github.Hint) (err error) {
	if !settings.IsRepositoryName(hint.Repo) {
		return nil
	}
	if hint.MayTrigger() {
		err = w.Store.LookSoon(ctx, store.Place{Repo: hint.Repo, Number: cmp.Or(hint.Issue, hint.PullRequest)})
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

// syncTasks asks for a look at what GitHub says of the tasks that the filter selects.
func syncTasks(ctx context.Context, db *store.Store, filter store.TaskFilter) error {
	tasks, err := db.Tasks(ctx, filter)
	for _, t := range tasks {
		err = errors.Join(err, db.SyncSoon(ctx, t.ID))
	}
	return err
}

// Run acts on a stored delivery.
func (w *Webhooks) Run(ctx context.Context, lease *store.Lease) (time.Duration, error) {
	var hint github.Hint
	if err := json.Unmarshal([]byte(lease.Payload), &hint); err != nil {
		return 0, err
	}
	return 0, errors.Join(w.Access.ForgetAfter(ctx, hint), w.followHint(ctx, hint))
}
