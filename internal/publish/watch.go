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
	progress, err := p.readGitHub(ctx, t)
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
	case t.Phase == task.Checking:
		return min(max(age/2, 2*time.Second), p.PollInterval)
	}
	return max(min(age/4, slowestPoll), p.PollInterval)
}

// readGitHub returns the first thing that has changed about the task's pull request or checks, as progress to store.
func (p *Publisher) readGitHub(ctx context.Context, t task.Task) (store.Progress, error) {
	client, err := p.Settings.GitHubClient(ctx)
	if err != nil {
		return store.Progress{}, err
	}
	if t.PullRequest.Exists() {
		pull, err := client.PullRequest(ctx, t.Repo, t.PullRequest.Number)
		switch {
		case err != nil:
			return store.Progress{}, err
		case !pull.Open:
			return store.Progress{Fact: task.PullRequestEnded{Merged: pull.Merged}}, nil
		case pull.Conflicted != t.Conflicted:
			return store.Progress{Fact: task.ConflictChanged{Conflicted: pull.Conflicted}}, nil
		case pull.Draft == t.Review.Ready:
			return store.Progress{Fact: task.DraftChanged{Draft: pull.Draft}}, nil
		case t.Phase == task.InReview && pull.HeadSHA != t.HeadSHA:
			return store.Progress{}, nil // A person has taken the branch further.
		}
	}
	if !t.AwaitsRemoteChecks() {
		return store.Progress{}, nil
	}
	return p.judge(ctx, client, t)
}
