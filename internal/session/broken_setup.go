package session

import (
	"context"
	"slices"

	"github.com/handoff/handoff/internal/task"
)

// explainSetup decides whose fault a failed setup of the checks is. If the task's work broke it, that counts as a
// failed check, even if the others pass: merging the work would break the setup for everyone.
func (c *checker) explainSetup(
	ctx context.Context, finished *task.LocalChecksFinished, failure *task.SetupFailure,
) error {
	if failure == nil {
		return nil
	}
	onBase, err := c.setupFailureOnBase(ctx, failure)
	if err != nil || onBase != nil {
		finished.Broken = onBase
		return err
	}
	const why = "The setup steps ran again, because this branch changes files that they depend on. " +
		"The base's environment does not have this failure. "
	result := resultOfSetup(failure)
	result.Output = why + result.Output
	finished.Results = slices.Insert(finished.Results, 0, result)
	return c.log(ctx, result.Event(finished.Commit))
}

// setupFailureOnBase returns how the setup fails without the task's work, or nil if it does not.
func (c *checker) setupFailureOnBase(ctx context.Context, onHead *task.SetupFailure) (*task.SetupFailure, error) {
	source := c.environment
	base := c.task.DiffBase()
	same, err := source.SameDependencies(ctx, base, c.task.HeadSHA)
	if err != nil || same {
		return onHead, err
	}
	fresh, err := c.checkOut(ctx, base, base)
	if err != nil {
		return nil, err
	}
	defer fresh.Close()
	return source.FailureOfOwnFiles(ctx, fresh)
}
