package session

import (
	"context"
	"fmt"

	"github.com/handoff/handoff/internal/task"
)

const withOldTests = ", with the base's tests"

// mustTryOldTests reports whether putting the paths back could change whether the commit is verified.
func (c *checker) mustTryOldTests(paths []string) bool { return len(paths) > 0 && !c.task.Weakened() }

// tryOldTests runs the checks again with the test files put back as the base has them. That reveals a failing test that
// the change switched off, by whatever means.
func (c *checker) tryOldTests(ctx context.Context, paths []string) (flags []task.Flag, err error) {
	if !c.mustTryOldTests(paths) {
		return nil, nil
	}
	head := c.task.HeadSHA
	tree, err := c.branch.With(ctx, head, c.task.DiffBase(), paths)
	if err != nil {
		return nil, err
	}
	err = c.runChecks(ctx, head, tree, task.Short(head)+withOldTests, func(run checkRun) error {
		result := run.Result
		if result.Passed {
			return nil
		}
		flags = append(flags, task.Flag{Kind: task.OldTestsFail, Detail: fmt.Sprintf(
			"The check “%s” fails (%s) when the tests are put back as they are on the base, "+
				"so its pass depends on the change to the tests. "+
				"That is right if the behaviour was meant to change, and wrong if a failing test was switched off. "+
				"The task's log has the output.",
			result.Name, result.Outcome,
		)})
		result.Name += withOldTests
		if err := c.log(ctx, result.Event(head)); err != nil {
			return err
		}
		return errSkipOtherChecks
	})
	return flags, err
}
