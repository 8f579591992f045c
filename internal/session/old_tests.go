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

// mustTryOldTests reports whether putting old tests back could change whether the commit is verified.
func (c *checker) mustTryOldTests(report evidence.Report) bool {
	return len(report.PutBack)+len(report.EarlierTests) > 0 && !c.task.Weakened()
}

// tryOldTests runs the checks again with the test files put back as the base has them, and then as the branch's earlier
// commits had them. That reveals a failing test that the change switched off, by whatever means.
func (c *checker) tryOldTests(ctx context.Context, report evidence.Report) ([]task.Flag, error) {
	if !c.mustTryOldTests(report) {
		return nil, nil
	}
	base := evidence.PutBack{Commit: c.task.DiffBase(), Paths: report.PutBack}
	for _, old := range slices.Concat([]evidence.PutBack{base}, report.EarlierTests) {
		if len(old.Paths) == 0 {
			continue
		}
		if flags, err := c.tryTestsOf(ctx, old); err != nil || len(flags) > 0 {
			return flags, err
		}
	}
	return nil, nil
}

// tryTestsOf runs the checks on the head with one commit's tests, and flags the first that fails.
func (c *checker) tryTestsOf(ctx context.Context, old evidence.PutBack) (flags []task.Flag, _ error) {
	head := c.task.HeadSHA
	tree, err := c.branch.With(ctx, head, old.Commit, old.Paths)
	if err != nil {
		return nil, err
	}
	isBase := old.Commit == c.task.DiffBase()
	suffix := ", with the tests of " + task.Short(old.Commit)
	if isBase {
		suffix = ", with the base's tests"
	}
	err = c.runChecks(ctx, head, tree, task.Short(head)+suffix, func(run checkRun) error {
		result := run.Result
		// What a linter thinks of the old tests says nothing about the new code.
		if result.Passed || !evidence.MayRunTests(task.Check{Name: result.Name, Run: result.Command}) {
			return nil
		}
		detail := fmt.Sprintf(earlierTestsFail, result.Name, result.Outcome, task.Short(old.Commit))
		if isBase {
			detail = fmt.Sprintf(baseTestsFail, result.Name, result.Outcome)
		}
		flags = append(flags, task.Flag{Kind: task.OldTestsFail, Detail: detail})
		result.Name += suffix
		if err := c.log(ctx, result.Event(head)); err != nil {
			return err
		}
		return errSkipOtherChecks
	})
	return flags, err
}
