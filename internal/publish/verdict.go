package publish

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/handoff/handoff/internal/event"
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
	}
	progress.Events = eventsOfNew(t, fact.Results)
	fact.Results = append(fact.Results, ignoredResults(checks)...)
	fact.Reports = alertReports(ctx, client, t, report)
	progress.Fact = fact
	return progress, nil
}

// withResultsSoFar adds the checks that have passed or are ignored to the fact that others are unfinished.
func withResultsSoFar(wait task.Fact, t task.Task, checks tally) store.Progress {
	var passed []task.CheckResult
	for _, check := range checks.finished {
		passed = append(passed, resultOf(check))
	}
	results := slices.Concat(passed, ignoredResults(checks))
	switch fact := wait.(type) {
	case task.ChecksAwaitPeople:
		fact.Results = results
		return store.Progress{Fact: fact, Events: eventsOfNew(t, passed)}
	case task.RemoteChecksPending:
		fact.Results = results
		return store.Progress{Fact: fact, Events: eventsOfNew(t, passed)}
	}
	return store.Progress{Fact: wait}
}

// eventsOfNew returns entries for the log of the results that the task does not have yet.
func eventsOfNew(t task.Task, results []task.CheckResult) (events []event.Event) {
	for _, result := range results {
		if !t.Verdict.Has(result) {
			events = append(events, result.Event(t.HeadSHA))
		}
	}
	return events
}

func ignoredResults(checks tally) (results []task.CheckResult) {
	for _, check := range checks.ignored {
		result := resultOf(check)
		result.Ignored = true
		results = append(results, result)
	}
	return results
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
	return "The log could not be read: " + fault.Explain(err), nil
}
