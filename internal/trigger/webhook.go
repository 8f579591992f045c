package trigger

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/handoff/handoff/internal/access"
	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/github"
	"github.com/handoff/handoff/internal/identity"
	"github.com/handoff/handoff/internal/settings"
	"github.com/handoff/handoff/internal/store"
)

// Webhooks turns GitHub's deliveries into jobs.
type Webhooks struct {
	Store      *store.Store
	Settings   *settings.Settings
	Access     *access.Checker
	Identities *identity.Tracker
}

// Receive stores the jobs that a delivery causes. The caller has verified its signature. Deliveries from
// strangers who installed a public App are ignored.
func (w *Webhooks) Receive(ctx context.Context, hint github.Hint) error {
	if hint.InstalledBy != "" {
		allowed, err := w.Settings.AllowsOwner(ctx, github.User{ID: hint.InstalledByID, Login: hint.InstalledBy})
		if err != nil || !allowed {
			return err
		}
	}
	if err := w.Access.ForgetAfter(ctx, hint); err != nil {
		return err
	}
	renamed, err := w.Identities.Doubts(ctx, hint.Repo, hint.RepoID)
	if err != nil {
		return err
	}
	if !hint.ChangesInstallations() && !renamed {
		return w.followHint(ctx, hint)
	}
	payload, err := json.Marshal(hint) // A worker drops its cached installations too, and asks GitHub about the name.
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

// RunInstallationChange is the job for a stored delivery which says that the App's installations have changed, or
// which has another name for its repository than Handoff has.
func (w *Webhooks) RunInstallationChange(ctx context.Context, lease *store.Lease) (time.Duration, error) {
	var hint github.Hint
	if err := json.Unmarshal([]byte(lease.Payload), &hint); err != nil {
		return 0, fmt.Errorf("decoding the installation change: %w", err)
	}
	if err := w.Access.ForgetAfter(ctx, hint); err != nil {
		return 0, err
	}
	name, err := w.currentName(ctx, hint)
	if err == nil {
		hint.Repo = name
		return 0, w.followHint(ctx, hint)
	}
	slog.Warn("following a rename failed", "repo", hint.Repo, "error", fault.Explain(err))
	return retryAfter(lease, err), nil
}

// currentName follows any rename, and returns the name that Handoff has for a delivery's repository. A delivery can be
// late, so only GitHub's API is believed.
func (w *Webhooks) currentName(ctx context.Context, hint github.Hint) (string, error) {
	renamed, err := w.Identities.Doubts(ctx, hint.Repo, hint.RepoID)
	if err != nil || !renamed {
		return hint.Repo, err
	}
	if _, err := w.Identities.Resolve(ctx, hint.Repo); err != nil && !identity.IsFinal(err) {
		return "", err
	}
	return w.Identities.NameOf(ctx, hint.RepoID)
}
