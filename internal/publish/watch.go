package publish

import (
	"context"
	"log/slog"
	"time"

	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

const (
	// lateCheckWindow is how long a reviewed task with no pull request is polled for a late failure.
	lateCheckWindow = time.Hour
	slowestPoll     = time.Hour
)

// watch asks the remote what became of the task, and returns when to ask again. A webhook only makes that sooner.
func (p *Publisher) watch(ctx context.Context, lease *store.Lease, t task.Task) (time.Duration, error) {
	if err := p.watchBase(ctx, lease, t); err != nil {
		return 0, err
	}
	if !t.OnGitHub {
		return p.watchPlainGit(ctx, lease, t)
	}
	if t.Phase == task.Merged || !t.PullRequest.Exists() && !t.AwaitsRemoteChecks() {
		return 0, nil
	}
	progress, err := p.readGitHub(ctx, lease, t)
	if err == nil && t.Delay != nil && t.AwaitsRemoteChecks() {
		return time.Millisecond, resumeDelivery(ctx, lease, t) // The checks are judged without the outage's time.
	}
	if err != nil && ctx.Err() == nil {
		slog.Warn("reading a task's state on GitHub failed", "task", t.ID, "error", err)
		if fault.IsOutage(err) && t.AwaitsRemoteChecks() {
			return p.nextPoll(t), p.delayDelivery(ctx, lease, t, err)
		}
		return max(p.nextPoll(t), fault.Of(err).RetryAfter), apply(ctx, lease, unreadable(t, err))
	}
	if err == nil && progress.Fact != nil {
		_, err = lease.Save(ctx, progress)
	}
	return p.nextPoll(t), unlessStale(err)
}

// unreadable returns the fact for a failure to read GitHub. It affects only a task that waits for its checks.
func unreadable(t task.Task, err error) task.Fact {
	if fault.Of(err).Kind == fault.Deterministic && t.Phase == task.Checking {
		return task.DeliveryFailed{Err: err}
	}
	return task.RemoteChecksPending{
		Commit:   t.HeadSHA,
		Names:    []string{err.Error()},
		Deadline: task.RunningChecksDeadline,
	}
}

// nextPoll grows with the time that a task has been idle, which keeps many open pull requests within the rate limit.
func (p *Publisher) nextPoll(t task.Task) time.Duration {
	age := time.Since(t.PhaseSince)
	switch {
	case t.Phase.Over(), !t.PullRequest.Exists() && t.Phase == task.InReview && age > lateCheckWindow:
		return 0
	case t.InMergeQueue():
		return p.PollInterval
	case t.Phase == task.Checking:
		return min(max(age/2, 2*time.Second), p.PollInterval)
	}
	return max(min(age/4, slowestPoll), p.PollInterval)
}

// readGitHub follows the task's pull request, and returns what has changed about its checks, as progress to store.
func (p *Publisher) readGitHub(ctx context.Context, lease *store.Lease, t task.Task) (store.Progress, error) {
	client, err := p.Settings.GitHubClient(ctx)
	if err != nil {
		return store.Progress{}, err
	}
	if t.PullRequest.Exists() {
		judge, err := p.followPullRequest(ctx, lease, client, t)
		if err != nil || !judge {
			return store.Progress{}, err
		}
	}
	if !t.AwaitsRemoteChecks() {
		return store.Progress{}, nil
	}
	return p.judge(ctx, client, t)
}
