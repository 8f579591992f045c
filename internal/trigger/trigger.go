// Package trigger turns what people do on GitHub into tasks, messages and stops.
//
// Webhooks and the poller only say where to look. A look reads one issue or pull request from the
// API, and deals with each thing that has happened there once, in the order of time.
package trigger

import (
	"context"
	"encoding/json"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/handoff/handoff/internal/delegate"
	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/github"
	"github.com/handoff/handoff/internal/review"
	"github.com/handoff/handoff/internal/settings"
	"github.com/handoff/handoff/internal/store"
)

// lookDeadline is how long a look is tried while it fails. The next one there makes up for it.
const lookDeadline = 72 * time.Hour

// Reconciler runs the look and poll jobs.
type Reconciler struct {
	Store    *store.Store
	Settings *settings.Settings
	Tasks    *delegate.Tasks
	Review   *review.Service
	// PollInterval is the pause between polls. With zero there are none.
	PollInterval time.Duration

	listed atomic.Pointer[listing]
}

// RunLook looks at the lease's place, and returns when to try again, if at all.
func (r *Reconciler) RunLook(ctx context.Context, lease *store.Lease) (time.Duration, error) {
	var at store.Place
	if err := json.Unmarshal([]byte(lease.Payload), &at); err != nil {
		return 0, err
	}
	err := r.Look(github.Fenced(ctx, lease.Confirm), at)
	if err == nil || ctx.Err() != nil {
		return 0, err
	}
	// Even a refused token gets the deadline: an admin may renew it, and GitHub never sends a delivery again.
	cause := fault.Of(err)
	age := lease.Age()
	slog.Warn("looking for triggers failed", "repo", at.Repo, "number", at.Number, "error", fault.Explain(err))
	switch {
	case age > lookDeadline:
		return 0, nil
	case cause.Kind == fault.Deterministic:
		return min(max(age, time.Minute), time.Hour), nil
	}
	return max(cause.RetryAfter, min(age, 10*time.Minute), time.Second), nil
}

// enabledSince returns the time from which what happens in a repository counts, or why nothing does.
func (r *Reconciler) enabledSince(
	ctx context.Context, repo store.Repository,
) (since time.Time, refusal string, err error) {
	if !repo.OnGitHub() {
		return since, "it is a plain git repository", nil
	}
	stack, err := r.Settings.Policy(ctx, repo)
	if decision := stack.Agent(); err != nil || !decision.Allowed {
		return since, decision.Reason, err
	}
	since, err = r.Settings.AgentChangedAt(ctx, repo)
	return since.Truncate(time.Second), "", err // GitHub's times are in whole seconds.
}
