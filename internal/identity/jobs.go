package identity

import (
	"context"
	"log/slog"
	"time"

	"github.com/handoff/handoff/internal/store"
)

// confirmTimeout is how long a task's job waits for GitHub to confirm the name of its repository.
const confirmTimeout = 5 * time.Second

// Before returns a handler for a task's job that first confirms the name of the task's repository. Otherwise the job
// could fetch from or push to another repository that has taken the name. If GitHub does not answer, the job goes
// ahead, and deals with that itself.
func (t *Tracker) Before(
	run func(context.Context, *store.Lease) (time.Duration, error),
) func(context.Context, *store.Lease) (time.Duration, error) {
	return func(ctx context.Context, lease *store.Lease) (time.Duration, error) {
		subject, err := t.Store.Task(ctx, lease.Subject)
		if err != nil || !subject.OnGitHub {
			return run(ctx, lease)
		}
		asking, cancel := context.WithTimeout(ctx, confirmTimeout)
		defer cancel()
		if _, err := t.Resolve(asking, subject.Repo); err != nil {
			slog.Debug("confirming a repository's name failed", "repo", subject.Repo, "error", err)
		}
		// A rename takes the lease away, and schedules the job again.
		if err := lease.Confirm(ctx); err != nil {
			return 0, err
		}
		return run(ctx, lease)
	}
}
