package publish

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/handoff/handoff/internal/github"
	"github.com/handoff/handoff/internal/repoconfig"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/untrusted"
)

const (
	// How long to wait for CI to start. The wait is shorter without a pull request, because often nothing starts then.
	startGrace                   = time.Minute
	startGraceWithoutPullRequest = 20 * time.Second
	// stragglerGrace is how long a failure waits for the other checks, so that one revision can see them all.
	stragglerGrace = 15 * time.Minute
)

// judge reads GitHub's checks of the task's newest commit, and decides what they mean for the task.
func (p *Publisher) judge(ctx context.Context, client *github.Client, t task.Task) (store.Progress, error) {
	repo, err := p.Settings.RepositoryOrNew(ctx, t.Repo)
	if err != nil {
		return store.Progress{}, err
	}
	report, err := client.Checks(ctx, t.Repo, t.BaseRef, t.HeadSHA)
	if err != nil {
		return store.Progress{}, err
	}
	base := newBaseChecks(client, t, report)
	broken, err := base.newlyBroken(ctx, report.Optional)
	if err != nil {
		return store.Progress{}, err
	}
	report.Checks = append(report.Checks, broken...)
	checks := tallyChecks(t, report, repo.IgnoredChecks)
	if len(checks.toRerun) > 0 {
		return rerun(ctx, client, t, checks.toRerun)
	}
	if !checks.failed() {
		wait, err := p.reasonToWait(ctx, client, t, report, checks)
		switch {
		case err != nil:
			return store.Progress{}, err
		case wait != nil && t.Phase == task.InReview && checks.countsAgain(t.Verdict):
			return store.Progress{Fact: task.ChecksResumed{Commit: t.HeadSHA}}, nil
		case wait != nil:
			return withResultsSoFar(wait, t, checks), nil
		}
	} else if t.Phase == task.NeedsHuman && t.Verdict.Done {
		return store.Progress{}, nil // The escalation stands.
	} else if len(checks.running) > 0 && t.Phase == task.Checking && time.Since(t.ChecksSince()) < stragglerGrace {
		return store.Progress{Fact: stillRunning(t, checkNames(checks.running)...)}, nil
	}
	progress, err := verdict(ctx, client, t, checks, base, report)
	if errors.Is(err, github.ErrLogNotReady) {
		if t.Phase != task.Checking {
			return store.Progress{Fact: task.ChecksResumed{Commit: t.HeadSHA}}, nil
		}
		return store.Progress{Fact: stillRunning(t, "a failed job's log")}, nil
	}
	return progress, err
}

// reasonToWait returns the fact for checks that have neither failed nor finished. It returns nil if they have passed.
func (p *Publisher) reasonToWait(
	ctx context.Context, client *github.Client, t task.Task, report github.CheckReport, checks tally,
) (task.Fact, error) {
	// A required job may have no check run yet because it needs others, which can take hours.
	mayFollow := len(checks.expected) > 0 && slices.ContainsFunc(report.All(), func(c github.Check) bool {
		return c.State == github.CheckPending && c.InActiveRun()
	})
	switch {
	case len(checks.running) > 0 || mayFollow:
		return stillRunning(t, checkNames(checks.running, checks.expected)...), nil
	case len(checks.expected) > 0 && inStartGrace(t):
		return p.notReported(t, report, checks.expected), nil
	}
	starting, err := checksMayYetStart(ctx, client, t, report)
	switch {
	case err != nil:
		return nil, err
	case starting:
		return stillRunning(t, "its checks to start"), nil
	case len(checks.expected)+len(checks.waiting) > 0:
		return p.awaitOthers(ctx, t, report, checks)
	}
	return nil, nil
}

// awaitOthers returns the fact for checks that wait for a person, or that are required and have not reported.
func (p *Publisher) awaitOthers(
	ctx context.Context, t task.Task, report github.CheckReport, checks tally,
) (task.Fact, error) {
	waiting := checks.waiting
	if len(waiting) == 0 {
		// The required checks may be behind one that does not count, such as a workflow run that needs approval.
		waiting = slices.DeleteFunc(slices.Clone(report.Optional), func(c github.Check) bool {
			return c.State != github.CheckWaiting || !c.InActions()
		})
	}
	if len(waiting) == 0 {
		forReady, err := p.waitsForReady(ctx, t)
		if err != nil {
			return nil, err
		}
		if !forReady {
			return p.notReported(t, report, checks.expected), nil
		}
		for _, check := range checks.expected {
			check.Action = github.MarkReadyAction + " A workflow starts only then."
			waiting = append(waiting, check)
		}
	}
	fact := task.ChecksAwaitPeople{Commit: t.HeadSHA}
	for _, check := range waiting {
		fact.Checks = append(fact.Checks, task.AwaitedCheck{
			Name: untrusted.Line(check.Name, 200), URL: check.URL, Action: untrusted.Line(check.Action, 300),
		})
	}
	return fact, nil
}

// waitsForReady reports whether the pull request is a draft, and a workflow would start if it were marked ready.
func (p *Publisher) waitsForReady(ctx context.Context, t task.Task) (bool, error) {
	if t.Review.Ready {
		return false, nil
	}
	b, err := p.Branches.Open(ctx, t)
	if err != nil {
		return false, fmt.Errorf("reading the task's workflows: %w", err)
	}
	files := b.Mirror.Tree(ctx, t.HeadSHA)
	return repoconfig.StartsWhenReady(files), files.Err()
}

func (p *Publisher) notReported(t task.Task, report github.CheckReport, expected []github.Check) task.Fact {
	names := checkNames(expected)
	if report.Partial {
		names[len(names)-1] += " (Handoff's token cannot read check runs outside Actions)"
	}
	return pending(t, names, p.ChecksDeadline)
}

func stillRunning(t task.Task, names ...string) task.Fact {
	return pending(t, names, task.RunningChecksDeadline)
}

// pending returns the fact for unfinished checks. A task that is in review or has escalated stays as it is until they
// finish.
func pending(t task.Task, names []string, deadline time.Duration) task.Fact {
	if t.ChecksWaitForPeople() {
		return task.ChecksResumed{Commit: t.HeadSHA}
	}
	return task.RemoteChecksPending{Commit: t.HeadSHA, Names: names, Deadline: deadline}
}

func inStartGrace(t task.Task) bool {
	grace := startGraceWithoutPullRequest
	if t.PullRequest.Exists() {
		grace = startGrace
	}
	return t.Phase == task.Checking && time.Since(t.ChecksSince()) <= grace
}

func checksMayYetStart(
	ctx context.Context, client *github.Client, t task.Task, report github.CheckReport,
) (bool, error) {
	switch {
	case !inStartGrace(t):
		return false, nil
	case report.HasRequired:
		return !slices.ContainsFunc(report.Checks, github.Check.HasReported), nil
	}
	return client.ExpectsChecks(ctx, t.Repo, t.BaseSHA, report.Checks, t.PullRequest.Exists())
}

func checkNames(lists ...[]github.Check) []string {
	var names []string
	for _, check := range slices.Concat(lists...) {
		names = append(names, check.Name)
	}
	return names
}
