package publish

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/github"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

const (
	// How long a repository that has CI gets to start it. Without a pull request it often starts none.
	startGrace, startGraceWithoutPullRequest = time.Minute, 20 * time.Second
	// stragglerGrace is how long a failure waits for the other checks, so that one revision can see them all.
	stragglerGrace = 15 * time.Minute
	// lateCheckWindow is how long a reviewed task with no pull request is polled for a late failure.
	lateCheckWindow = time.Hour
	slowestPoll     = time.Hour
)

// watch asks GitHub what became of the task, and returns when to ask again. A webhook only makes that sooner.
func (p *Publisher) watch(ctx context.Context, lease *store.Lease, t task.Task) (time.Duration, error) {
	if !t.OnGitHub {
		if t.Phase != task.Checking {
			return 0, nil
		}
		return 0, apply(ctx, lease, task.RemoteChecksFinished{Commit: t.HeadSHA})
	}
	if t.Phase == task.Merged || !t.PullRequest.Exists() && !t.AwaitsRemoteChecks() {
		return 0, nil
	}
	progress, err := p.look(ctx, t)
	if err != nil && ctx.Err() == nil {
		slog.Warn("reading a task's state on GitHub failed", "task", t.ID, "error", err)
		return max(p.nextPoll(t), fault.Of(err).RetryAfter), apply(ctx, lease, unreadable(t, err))
	}
	if err == nil && progress.Fact != nil {
		if _, err = lease.Save(ctx, progress); errors.Is(err, task.ErrStale) {
			err = nil
		}
	}
	return p.nextPoll(t), err
}

// unreadable is the fact that GitHub did not answer. It changes only a task that waits for its checks.
func unreadable(t task.Task, err error) task.Fact {
	if fault.Of(err).Kind == fault.Deterministic && t.Phase == task.Checking {
		return task.DeliveryFailed{Err: err}
	}
	return task.RemoteChecksPending{Commit: t.HeadSHA, Names: []string{err.Error()}}
}

// nextPoll slows down as a task rests, which keeps many open pull requests within the rate limit.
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

func (p *Publisher) look(ctx context.Context, t task.Task) (store.Progress, error) {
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
		case t.Phase == task.InReview && pull.HeadSHA != t.HeadSHA:
			return store.Progress{}, nil // A person has taken the branch further.
		}
	}
	if !t.AwaitsRemoteChecks() {
		return store.Progress{}, nil
	}
	return judge(ctx, client, t)
}

func judge(ctx context.Context, client *github.Client, t task.Task) (store.Progress, error) {
	report, err := client.Checks(ctx, t.Repo, t.BaseRef, t.HeadSHA)
	if err != nil {
		return store.Progress{}, err
	}
	var finished []github.Check
	var waitingFor []string
	failed, running := false, false
	for _, check := range report.Checks {
		switch reported := check.Outcome != "expected"; {
		case check.State != github.CheckPending:
			finished, failed = append(finished, check), failed || check.State == github.CheckFailed
		case reported || t.PullRequest.Exists(): // A required check may start only with a pull request.
			waitingFor, running = append(waitingFor, check.Name), running || reported
		}
	}
	if len(finished)+len(waitingFor) == 0 && t.Phase == task.Checking {
		if waitingFor, err = checksYetToStart(ctx, client, t, report); err != nil {
			return store.Progress{}, err
		}
	}
	decided := failed && (!running || t.Phase == task.InReview || time.Since(t.PhaseSince) > stragglerGrace)
	if len(waitingFor) > 0 && !decided {
		return store.Progress{Fact: task.RemoteChecksPending{Commit: t.HeadSHA, Names: waitingFor}}, nil
	}
	return verdict(ctx, client, t, finished)
}

func checksYetToStart(ctx context.Context, client *github.Client, t task.Task, report github.CheckReport) ([]string, error) {
	grace := startGraceWithoutPullRequest
	if t.PullRequest.Exists() {
		grace = startGrace
	}
	if time.Since(t.PhaseSince) > grace {
		return nil, nil
	}
	if !report.HasRequired {
		if expected, err := client.ExpectsChecks(ctx, t.Repo, t.BaseSHA); err != nil || !expected {
			return nil, err
		}
	}
	return []string{"its checks to start"}, nil
}

func verdict(ctx context.Context, client *github.Client, t task.Task, checks []github.Check) (store.Progress, error) {
	var progress store.Progress
	fact := task.RemoteChecksFinished{Commit: t.HeadSHA}
	logs := 0
	for _, check := range checks {
		result := task.CheckResult{
			Name: check.Name, Source: task.OnGitHub, URL: check.URL, Passed: check.State == github.CheckPassed, Outcome: check.Outcome,
		}
		if !result.Passed && logs < task.MaxReportedFailures {
			logs++
			var err error
			// A log that is slow to come is worth a short wait, because the revision depends on it.
			if result.Output, err = client.CheckLog(ctx, t.Repo, check); err != nil {
				if fault.Of(err).Kind != fault.Deterministic && time.Since(t.PhaseSince) < stragglerGrace {
					return progress, err
				}
				result.Output = "The log could not be read: " + err.Error()
			}
		}
		fact.Results = append(fact.Results, result)
		if !t.Verdict.Has(result) {
			progress.Events = append(progress.Events, result.Event(t.HeadSHA))
		}
	}
	progress.Fact = fact
	return progress, nil
}
