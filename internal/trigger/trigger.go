// Package trigger turns what people do on GitHub into tasks, messages and stops.
//
// Webhooks and the poller only say which issue or pull request has changed. An issue sync then reads its timeline from
// GitHub's API, and handles each item once, oldest first.
package trigger

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/handoff/handoff/internal/delegate"
	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/github"
	"github.com/handoff/handoff/internal/identity"
	"github.com/handoff/handoff/internal/review"
	"github.com/handoff/handoff/internal/settings"
	"github.com/handoff/handoff/internal/store"
)

// retryDeadline is how long a failing issue sync is retried. After that, the issue's next sync handles what was missed.
const retryDeadline = 72 * time.Hour

// Reconciler runs the poller and the issue syncs.
type Reconciler struct {
	Store      *store.Store
	Settings   *settings.Settings
	Identities *identity.Tracker
	Tasks      *delegate.Tasks
	Review     *review.Service
	// PollInterval is the pause between polls. Zero switches polling off.
	PollInterval time.Duration

	listed  atomic.Pointer[listing]
	reviews atomic.Pointer[seenReviews]
}

// RunIssueSync is the job that syncs one issue or pull request. It returns when to try again, or zero.
func (r *Reconciler) RunIssueSync(ctx context.Context, lease *store.Lease) (time.Duration, error) {
	var ref store.IssueRef
	if err := json.Unmarshal([]byte(lease.Payload), &ref); err != nil {
		return 0, fmt.Errorf("decoding the issue to sync: %w", err)
	}
	err := r.SyncIssue(github.Fenced(ctx, lease.Confirm), ref)
	if err == nil || ctx.Err() != nil {
		return 0, err
	}
	slog.Warn("looking for triggers failed", "repo", ref.Repo, "number", ref.Number, "error", fault.Explain(err))
	return retryAfter(lease, err), nil
}

// retryAfter returns when to run a job again that GitHub has failed, or zero to give up. Even a refused token is
// retried until the deadline: an admin may renew it, and GitHub never repeats a webhook.
func retryAfter(lease *store.Lease, err error) time.Duration {
	cause := fault.Of(err)
	age := lease.Age()
	switch {
	case age > retryDeadline:
		return 0
	case cause.Kind == fault.Deterministic:
		return min(max(age, time.Minute), time.Hour)
	}
	return max(cause.RetryAfter, min(age, 10*time.Minute), time.Second)
}

// enabledSince returns when a repository was enabled, which is the time from which its triggers count. If they do not
// count at all, refusal says why.
func (r *Reconciler) enabledSince(
	ctx context.Context, repo store.Repository,
) (since time.Time, refusal string, err error) {
	if !repo.OnGitHub() {
		return since, "it is a plain git repository", nil
	}
	stack, err := r.Settings.Policy(ctx, repo)
	if err != nil {
		return since, "", err
	}
	if decision := stack.Agent(); !decision.Allowed {
		return since, decision.Reason, nil
	}
	since, err = r.Settings.AgentChangedAt(ctx, repo)
	return since.Truncate(time.Second), "", err // GitHub's times are in whole seconds.
}
