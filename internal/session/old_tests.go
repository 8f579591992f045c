package session

import (
	"context"
	"fmt"
	"slices"

	"github.com/handoff/handoff/internal/evidence"
	"github.com/handoff/handoff/internal/task"
)

// What a failed run of old tests means. Each takes the check's name and outcome, and the second also the commit.
const (
	baseTestsFail = "The check “%s” fails (%s) when the tests are put back as they are on the base, " +
		"so its pass depends on the change to the tests. " +
		"That is right if the behaviour was meant to change, and wrong if a failing test was switched off. " +
		"The task's log has the output."
	earlierTestsFail = "The check “%s” fails (%s) when the tests are put back as they were in %s, " +
		"an earlier commit of this branch. The tests were changed after that commit, and only the newer ones pass. " +
		"That is right if the earlier tests were mistaken or the request changed, " +
		"and wrong if they had found a fault. The task's log has the output."
)

// controlsFail takes the check's name and outcome, and the files. fewerResults takes its name and the two counts.
const (
	controlsFail = "The check “%s” fails (%s) when the tests and %s are put back as they are on the base, " +
		"so its pass depends on the change to those. " +
		"That is right if the work needs that change, and wrong if it switched off a failing test. " +
		"The task's log has the output."
	fewerResults = "With the base's tests, the check “%s” reports %s on this commit and %d on the base. " +
		"So some tests are now skipped or left out, or their run ends early."
)

// mustTryOldTests reports whether putting old tests back could change whether the commit is verified.
func (c *checker) mustTryOldTests(report evidence.Report) bool {
	hasRuns := len(report.PutBack)+len(report.EarlierTests) > 0 || report.MayRunFewerTests
	return hasRuns && len(c.task.Rules.Checks) > 0 && !c.task.Weakened()
}

// oldTests is one run of the checks on the head, with some files put back.
type oldTests struct {
	evidence.PutBack
	// suffix completes the run's name in the log, and explain says what a failure means, if it means anything.
	suffix  string
	explain func(task.CheckResult) string
	// expected has the number of results that each check must report, by its command.
	expected map[string]int
}

// tryOldTests runs the checks again with the test files put back as the base has them, and then as the branch's earlier
// commits had them. That reveals a failing test that the change switched off, by whatever means.
func (c *checker) tryOldTests(ctx context.Context, report evidence.Report) ([]task.Flag, error) {
	if !c.mustTryOldTests(report) {
		return nil, nil
	}
	base, err := c.testsOfBase(ctx, report)
	if err != nil {
		return nil, err
	}
	runs := []oldTests{base}
	for _, earlier := range report.EarlierTests {
		runs = append(runs, testsOfEarlier(earlier))
	}
	for _, old := range runs {
		if len(old.Paths)+len(old.expected) == 0 {
			continue
		}
		if flags, err := c.tryTestsOf(ctx, old); err != nil || len(flags) > 0 {
			return flags, err
		}
	}
	return nil, nil
}

func (c *checker) testsOfBase(ctx context.Context, report evidence.Report) (oldTests, error) {
	old := oldTests{
		PutBack:  evidence.PutBack{Commit: c.task.DiffBase(), Paths: report.PutBack, Spliced: report.Spliced},
		suffix:   ", with the base's tests",
		expected: map[string]int{},
		explain: func(result task.CheckResult) string {
			if len(report.Controls) > 0 {
				return fmt.Sprintf(controlsFail, result.Name, result.Outcome, c.runner.mask(report.NamesOfControls()))
			}
			return fmt.Sprintf(baseTestsFail, result.Name, result.Outcome)
		},
	}
	if !report.MayRunFewerTests {
		return old, nil
	}
	runs, err := c.onBase(ctx)
	for _, run := range runs {
		if run.Reported > 0 && !run.IsLong {
			old.expected[run.Result.Command] = run.Reported
		}
	}
	if len(old.Paths) == 0 && len(old.expected) > 0 {
		// The new tests are left out only so that they cannot make up the number. Without them, a check may fail for
		// its coverage.
		old.Paths = report.TestPaths
		old.explain = nil
	}
	return old, err
}

func testsOfEarlier(earlier evidence.PutBack) oldTests {
	commit := task.Short(earlier.Commit)
	return oldTests{
		PutBack: earlier,
		suffix:  ", with the tests of " + commit,
		explain: func(result task.CheckResult) string {
			return fmt.Sprintf(earlierTestsFail, result.Name, result.Outcome, commit)
		},
	}
}

// tryTestsOf runs the checks on the head with one commit's tests, and flags the first that fails or runs too few.
func (c *checker) tryTestsOf(ctx context.Context, old oldTests) (flags []task.Flag, _ error) {
	head := c.task.HeadSHA
	commit, err := c.branch.PutBack(ctx, head, old.PutBack)
	if err != nil {
		return nil, err
	}
	open := c.opener(head)
	if slices.ContainsFunc(old.Paths, evidence.IsSetupFile) && old.Commit == c.task.DiffBase() {
		open = c.environment.Open
	}
	fresh, err := c.checkOutWith(ctx, open, commit, commit)
	if err != nil {
		return nil, err
	}
	defer fresh.Close()
	err = c.runner.runAll(ctx, fresh, task.Short(head)+old.suffix, func(run checkRun) error {
		result := run.Result
		expected := old.expected[result.Command]
		switch {
		case run.Reported == 0 && !evidence.MayRunTests(task.Check{Name: result.Name, Run: result.Command}):
			return nil // What a linter thinks of the old tests says nothing about the new code.
		case !result.Passed && old.explain != nil:
			flags = append(flags, task.Flag{Kind: task.OldTestsFail, Detail: old.explain(result)})
		case run.Reported < expected && (result.Passed || run.Reported > 0):
			detail := fmt.Sprintf(fewerResults, result.Name, task.Count(run.Reported, "result"), expected)
			flags = append(flags, task.Flag{Kind: task.TestSkipped, Detail: detail})
		default:
			return nil
		}
		result.Name += old.suffix
		if err := c.log(ctx, result.Event(head)); err != nil {
			return err
		}
		return errSkipOtherChecks
	})
	return flags, err
}
