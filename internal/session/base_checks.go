package session

import (
	"context"
	"slices"

	"github.com/handoff/handoff/internal/evidence"
	"github.com/handoff/handoff/internal/task"
)

// compareWithBase runs the checks on other trees to explain their results. For a failure, it finds out whether the base
// fails too. For a pass, it finds out whether the base's tests would pass, and whether the new tests fail without the
// change.
func (c *checker) compareWithBase(
	ctx context.Context, finished *task.LocalChecksFinished, report evidence.Report,
) (err error) {
	finished.BaseFailures, err = c.baseFailures(ctx, finished.Results)
	if err != nil {
		return err
	}
	passed := true
	for i, result := range finished.Results {
		finished.Results[i].FailsOnBase = !result.Passed && finished.BaseFailures[result.Command]
		passed = passed && result.Passed
	}
	if !passed {
		return nil
	}
	finished.Flags, err = c.tryOldTests(ctx, report.PutBack)
	if err != nil || !report.HasNewTests {
		return err
	}
	return c.tryNewTests(ctx, finished, report.TestPaths)
}

// tryNewTests runs the checks on the base with the branch's test files, and nothing else of the branch's.
func (c *checker) tryNewTests(ctx context.Context, finished *task.LocalChecksFinished, paths []string) error {
	tried := &finished.NewTests
	tried.Base = c.task.DiffBase()
	tried.Outcome = task.NotSeparable
	if len(paths) == 0 {
		return nil
	}
	tree, err := c.branch.With(ctx, tried.Base, finished.Commit, paths)
	if err != nil {
		return err
	}
	subject := task.Short(tried.Base) + ", with this branch's tests"
	err = c.runChecks(ctx, tried.Base, tree, subject, func(run checkRun) error {
		result := run.Result
		if result.Passed {
			result.Output = ""
		}
		tried.Results = append(tried.Results, result)
		return nil
	})
	if err != nil {
		return err
	}
	finished.BaseFailures, err = c.baseFailures(ctx, tried.Results)
	if err != nil {
		return err
	}
	tried.Outcome = task.PassOnBase
	for i, result := range tried.Results {
		tried.Results[i].FailsOnBase = !result.Passed && finished.BaseFailures[result.Command]
		if !result.Passed && tried.Outcome != task.FailOnBase {
			tried.Outcome = task.FailOnBase
			if tried.Results[i].FailsOnBase {
				tried.Outcome = task.BaseAlreadyFails
			}
		}
	}
	return nil
}

// baseFailures finds out, once for a task, which checks fail on its base.
func (c *checker) baseFailures(ctx context.Context, results []task.CheckResult) (map[string]bool, error) {
	unexplained := slices.ContainsFunc(results, func(r task.CheckResult) bool {
		_, known := c.task.BaseFailures[r.Command]
		return !r.Passed && !known
	})
	if !unexplained {
		return c.task.BaseFailures, nil
	}
	runs, err := c.onBase(ctx)
	failures := map[string]bool{}
	for _, run := range runs {
		failures[run.Result.Command] = !run.Result.Passed
	}
	return failures, err
}
