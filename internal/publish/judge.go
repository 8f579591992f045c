package publish

import (
	"context"
	"slices"
	"time"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/github"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

const (
	// How long to wait for CI to start. The wait is shorter without a pull request, because often nothing starts then.
	startGrace                   = time.Minute
	startGraceWithoutPullRequest = 20 * time.Second
	// stragglerGrace is how long a failure waits for the other checks, so that one revision can see them all.
	stragglerGrace = 15 * time.Minute
	// rerunGrace is how long a run that was asked to run again may go on showing its old result.
	rerunGrace = 5 * time.Minute
)

// judge reads GitHub's checks of the task's newest commit, and decides whether they are finished.
func (p *Publisher) judge(ctx context.Context, client *github.Client, t task.Task) (store.Progress, error) {
	report, err := client.Checks(ctx, t.Repo, t.BaseRef, t.HeadSHA)
	if err != nil {
		return store.Progress{}, err
	}
	if progress, err := rerunOne(ctx, client, t, report); err != nil || progress.Fact != nil {
		return progress, err
	}
	var finished []github.Check
	pending := task.RemoteChecksPending{Commit: t.HeadSHA, Deadline: p.ChecksDeadline}
	failed := false
	running := false
	for _, check := range report.Checks {
		rerun := t.Verdict.Reruns[check.Name]
		restarting := rerun.RunID != 0 && rerun.RunID == check.RunID && wasAborted(check) &&
			time.Since(rerun.At) < rerunGrace
		if check.State == github.CheckFailed && t.Verdict.PredatesRetitle(check.Name, check.URL) {
			// A check of the title starts again when the title changes, and GitHub goes on listing its old run.
			if ranSinceRetitle(t, check, report) {
				continue
			}
			restarting = restarting || t.Phase == task.Checking && time.Since(t.PhaseSince) < startGrace
		}
		reported := check.Outcome != "expected"
		switch {
		case check.State != github.CheckPending && !restarting:
			finished = append(finished, check)
			failed = failed || check.State == github.CheckFailed
		// A required check may start only with a pull request, and GitHub starts none on one that conflicts.
		case reported || t.PullRequest.Exists() && !t.Conflicted:
			pending.Names = append(pending.Names, check.Name)
			running = running || reported
		}
	}
	if running {
		pending.Deadline = max(pending.Deadline, task.RunningChecksDeadline)
	}
	if len(finished)+len(pending.Names) == 0 && t.Phase == task.Checking {
		starting, err := checksMayYetStart(ctx, client, t, report)
		if err != nil {
			return store.Progress{}, err
		}
		if starting {
			pending.Names = []string{"its checks to start"}
			pending.Deadline = task.RunningChecksDeadline
		}
	}
	decided := failed && (!running || t.Phase == task.InReview || time.Since(t.PhaseSince) > stragglerGrace)
	if len(pending.Names) > 0 && !decided {
		return store.Progress{Fact: pending}, nil
	}
	return verdict(ctx, client, t, finished, alertReports(ctx, client, t, report))
}

func ranSinceRetitle(t task.Task, old github.Check, report github.CheckReport) bool {
	return slices.ContainsFunc(report.Checks, func(other github.Check) bool {
		return other.Name == old.Name && other.RunID > old.RunID && !t.Verdict.PredatesRetitle(other.Name, other.URL)
	})
}

func wasAborted(check github.Check) bool {
	return check.Outcome == "cancelled" || check.Outcome == "timed_out"
}

// rerunOne asks GitHub to repeat one cancelled or timed-out check. Such a result says nothing about the commit, so it
// costs no attempt.
func rerunOne(
	ctx context.Context, client *github.Client, t task.Task, report github.CheckReport,
) (store.Progress, error) {
	for _, check := range report.Checks {
		if _, tried := t.Verdict.Reruns[check.Name]; tried || !wasAborted(check) {
			continue
		}
		rerun := task.CheckRerun{Commit: t.HeadSHA, Name: check.Name, RunID: check.RunID}
		note := "The check “" + check.Name + "” ended as " + check.Outcome + ", so Handoff asked GitHub to " +
			"run it again."
		if err := client.Rerun(ctx, t.Repo, check); err != nil {
			if fault.Of(err).Kind != fault.Deterministic {
				return store.Progress{}, err
			}
			rerun.RunID = 0
			note += " That was refused, so it counts as a failure: " + err.Error()
		}
		return store.Progress{
			Fact:   rerun,
			Events: []event.Event{event.New(event.SessionInfo{InfoType: "rerun", Message: note})},
		}, nil
	}
	return store.Progress{}, nil
}

func checksMayYetStart(
	ctx context.Context, client *github.Client, t task.Task, report github.CheckReport,
) (bool, error) {
	grace := startGraceWithoutPullRequest
	if t.PullRequest.Exists() {
		grace = startGrace
	}
	if time.Since(t.PhaseSince) > grace || report.HasRequired {
		return time.Since(t.PhaseSince) <= grace, nil
	}
	return client.ExpectsChecks(ctx, t.Repo, t.BaseSHA)
}

func verdict(
	ctx context.Context, client *github.Client, t task.Task, checks []github.Check, alerts []task.ToolReport,
) (progress store.Progress, err error) {
	hasFailed := func(check github.Check) bool { return check.State == github.CheckFailed }
	var onBase github.CheckReport
	if slices.ContainsFunc(checks, hasFailed) {
		onBase, err = client.Checks(ctx, t.Repo, t.BaseRef, t.DiffBase())
		if err != nil {
			return progress, err
		}
	}
	fact := task.RemoteChecksFinished{Commit: t.HeadSHA, Reports: alerts}
	logs := 0
	for _, check := range checks {
		result := task.CheckResult{
			Name:    check.Name,
			Source:  task.OnGitHub,
			URL:     check.URL,
			Passed:  !hasFailed(check),
			Outcome: check.Outcome,
		}
		result.FailsOnBase = !result.Passed &&
			slices.ContainsFunc(onBase.Checks,
				func(c github.Check) bool { return c.Name == check.Name && hasFailed(c) })
		if !result.Passed && logs < task.MaxReportedFailures {
			logs++
			// The revision needs the log, so a transient error is retried for a while.
			result.Output, err = client.CheckLog(ctx, t.Repo, check)
			if err != nil {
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
