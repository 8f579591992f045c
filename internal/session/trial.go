package session

import (
	"context"
	"fmt"

	"github.com/handoff/handoff/internal/eval"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

// trialRun is what the checks said of one commit in an eval.
type trialRun struct {
	results          []task.CheckResult
	passed, setupRan bool
	// reported is as in checkRun, for all the checks together.
	reported int
}

// tryCommitOfTrial runs the checks in a new workspace, up to the first that fails.
func (s *session) tryCommitOfTrial(ctx context.Context, commit, subject string) (trialRun, error) {
	checks := s.newChecker()
	fresh, err := checks.checkOut(ctx, commit, commit)
	if err != nil {
		return trialRun{}, err
	}
	defer fresh.Close()
	tried := trialRun{passed: true, setupRan: fresh.Failure == ""}
	err = checks.runner.runAll(ctx, fresh, subject, func(run checkRun) error {
		tried.results = append(tried.results, run.Result)
		tried.reported += run.Reported
		tried.passed = run.Result.Passed
		if err := checks.log(ctx, run.Result.Event(commit)); err != nil || tried.passed {
			return err
		}
		return errSkipOtherChecks
	})
	return tried, err
}

// mine finds out whether a real change makes a case.
func (s *session) mine(ctx context.Context) error {
	start, err := s.beginWithoutAgent(ctx)
	if err != nil {
		return err
	}
	if err := s.save(ctx, store.Progress{Fact: start}); err != nil {
		return err
	}
	ended, err := s.tryRealChange(ctx)
	if err != nil {
		return err
	}
	return s.save(ctx, store.Progress{Fact: ended})
}

// tryRealChange requires that the parent with the change's tests fails, and that the change passes. It runs both a
// second time to find flaky checks, and stops at the first run that rules the change out.
func (s *session) tryRealChange(ctx context.Context) (task.TrialEnded, error) {
	ended := task.TrialEnded{Result: task.TrialFailed}
	parent, err := s.branch.Mirror.TreeOf(ctx, s.task.BaseSHA)
	if err != nil {
		return ended, err
	}
	unsolved, err := s.branch.WithRealTests(ctx, s.task, parent)
	if err != nil {
		return ended, fmt.Errorf("putting in the change's tests: %w", err)
	}
	const before, after = "the parent, with the change's tests", "the change"
	var counts []int
	for _, step := range []struct {
		commit, subject string
		mustPass        bool
		rejection       string
	}{
		{unsolved, before, false, eval.PassesAlready},
		{s.task.Trial.Commit, after, true, eval.FailsItself},
		{s.task.Trial.Commit, after, true, eval.Flaky},
		{unsolved, before, false, eval.Flaky},
	} {
		tried, err := s.tryCommitOfTrial(ctx, step.commit, step.subject)
		if err != nil {
			return ended, err
		}
		s.environment.Warm(s.task.Rules.Checks)
		switch {
		case step.mustPass && !tried.setupRan:
			// The cause may be an outage, so the next run tries the change again.
			return task.TrialEnded{Result: task.TrialVoid, Reason: eval.SetupFails}, nil
		case tried.passed != step.mustPass:
			ended.Reason = step.rejection
			ended.Checks = tried.results
			return ended, nil
		case step.mustPass:
			counts = append(counts, tried.reported)
		}
	}
	ended = task.TrialEnded{Result: task.TrialPassed, Reason: "The change makes a case."}
	ended.Reported = min(counts[0], counts[1])
	return ended, nil
}

// judgeTrial runs the checks on the agent's files, with the real change's tests put in. The agent's code runs then, so
// the mirror stays sealed, and gets those tests alone.
func (s *session) judgeTrial(ctx context.Context) error {
	s.dropWorkspace()
	if err := s.requireSandbox(ctx); err != nil {
		return err
	}
	if err := s.openBranch(ctx); err != nil {
		return err
	}
	whole, err := s.runner.Branches.Open(ctx, s.task)
	if err != nil {
		return err
	}
	tree, err := whole.Tree(ctx, s.task)
	if err != nil {
		return err
	}
	commit, err := whole.WithRealTests(ctx, s.task, tree)
	if err != nil {
		return fmt.Errorf("putting in the real change's tests: %w", err)
	}
	if err := s.branch.Mirror.Take(ctx, whole.Mirror, commit); err != nil {
		return err
	}
	if err := s.openEnvironment(ctx); err != nil {
		return err
	}
	tried, err := s.tryCommitOfTrial(ctx, commit, "the agent's files, with the real change's tests")
	if err != nil {
		return err
	}
	ended := task.TrialEnded{Result: task.TrialFailed, Checks: tried.results}
	switch expected := s.task.Trial.Reported; {
	case !tried.passed:
		ended.Reason = "Not solved: the checks fail with the real change's tests."
	case tried.reported < expected: // The agent's code may have ended the test runner.
		ended.Reason = fmt.Sprintf("Not solved: the checks report %s, and %d for the real change.",
			task.Count(tried.reported, "result"), expected)
	default:
		ended.Result = task.TrialPassed
		ended.Reason = "Solved: the checks pass with the real change's tests."
	}
	return s.save(ctx, store.Progress{Fact: ended})
}
