package session

import (
	"context"
	"slices"

	"github.com/handoff/handoff/internal/evidence"
	"github.com/handoff/handoff/internal/task"
)

// knownOfNewTests returns what can be said of a change's new tests without running them, and whether to run them.
func (c *checker) knownOfNewTests(report evidence.Report) (_ task.NewTests, mustRun bool) {
	if report.HasNewTests && len(report.TestPaths) == 0 {
		return task.NewTests{Base: c.task.DiffBase(), Outcome: task.NotSeparable}, false
	}
	return task.NewTests{}, report.HasNewTests
}

// tryNewTests runs the checks on the base with the branch's test files and extended check scripts, and nothing else of
// the branch's.
func (c *checker) tryNewTests(ctx context.Context, report evidence.Report) (task.NewTests, error) {
	if known, mustRun := c.knownOfNewTests(report); !mustRun {
		return known, nil
	}
	tried := task.NewTests{Base: c.task.DiffBase(), Outcome: task.PassOnBase}
	tree, err := c.branch.With(ctx, tried.Base, c.task.HeadSHA, slices.Concat(report.TestPaths, report.Extended))
	if err != nil {
		return tried, err
	}
	headTree, err := c.branch.Mirror.TreeOf(ctx, c.task.HeadSHA)
	if err != nil {
		return tried, err
	}
	if tree == headTree { // The change has nothing but tests, so these files have passed already.
		tried.Results = slices.DeleteFunc(slices.Clone(c.task.Verdict.Results),
			func(r task.CheckResult) bool { return r.Source != task.InSandbox })
		return tried, nil
	}
	subject := task.Short(tried.Base) + ", with this branch's tests"
	err = c.runChecks(ctx, tried.Base, tree, subject, func(run checkRun) error {
		result := run.Result
		if result.Passed {
			result.Output = ""
		}
		if err := c.compareWithBase(ctx, &result); err != nil {
			return err
		}
		tried.Results = append(tried.Results, result)
		switch {
		case result.FailsOnBase:
			tried.Outcome = task.BaseAlreadyFails
		case !result.Passed:
			tried.Outcome = task.FailOnBase
			return errSkipOtherChecks
		}
		return nil
	})
	changesACheck := slices.ContainsFunc(report.Flags, func(f task.Flag) bool { return f.Kind == task.CheckChanged })
	if tried.Outcome == task.PassOnBase && changesACheck {
		return task.NewTests{}, err // The base's checks may not have run the new tests at all.
	}
	return tried, err
}
