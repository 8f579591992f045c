package publish

import (
	"context"
	"errors"
	"time"

	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/github"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

// verdict returns the results of the finished and the ignored checks, with the logs of the first failures.
func verdict(
	ctx context.Context, client *github.Client, t task.Task, checks tally, base baseChecks, report github.CheckReport,
) (progress store.Progress, err error) {
	fact := task.RemoteChecksFinished{Commit: t.HeadSHA}
	if report.Partial {
		fact.Unseen = "Handoff's token cannot read check runs, so Handoff saw only Actions' jobs and commit statuses."
	}
	logs := 0
	for _, check := range checks.finished {
		result := resultOf(check)
		if !result.Passed {
			result.FailsOnBase, err = base.fails(ctx, check)
		}
		if err == nil && !result.Passed && logs < task.MaxReportedFailures {
			logs++
			result.Output, err = logOf(ctx, client, t, check)
		}
		if err != nil {
			return store.Progress{}, err
		}
		fact.Results = append(fact.Results, result)
		if !t.Verdict.Has(result) {
			progress.Events = append(progress.Events, result.Event(t.HeadSHA))
		}
	}
	for _, check := range checks.ignored {
		result := resultOf(check)
		result.Ignored = true
		fact.Results = append(fact.Results, result)
	}
	fact.Reports = alertReports(ctx, client, t, report)
	progress.Fact = fact
	return progress, nil
}

func resultOf(check github.Check) task.CheckResult {
	return task.CheckResult{
		Name:    check.Name,
		Source:  task.OnGitHub,
		URL:     check.URL,
		Passed:  check.State == github.CheckPassed,
		Outcome: check.Outcome,
	}
}

// logOf returns a failed check's output. The revision needs it, so a transient error is retried for a while.
func logOf(ctx context.Context, client *github.Client, t task.Task, check github.Check) (string, error) {
	log, err := client.CheckLog(ctx, t.Repo, check)
	mayPass := err != nil && fault.Of(err).Kind != fault.Deterministic && time.Since(t.PhaseSince) < stragglerGrace
	if err == nil || mayPass || errors.Is(err, github.ErrLogNotReady) {
		return log, err
	}
	return "The log could not be read: " + err.Error(), nil
}
