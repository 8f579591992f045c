package session

import (
	"context"

	"github.com/handoff/handoff/internal/session/environment"
	"github.com/handoff/handoff/internal/task"
)

// onBase returns a run for each check on the task's base, in order. It runs them only if no task has shared them.
func (c *checker) onBase(ctx context.Context) (_ []checkRun, err error) {
	if c.baseRuns == nil {
		c.baseRuns, err = c.shared.load(ctx)
	}
	if err != nil || c.baseRuns != nil {
		return c.baseRuns, err
	}
	base := c.task.DiffBase()
	fresh, err := c.checkOut(ctx, base, base)
	if err != nil {
		return nil, err
	}
	defer fresh.Close()
	_, err = c.checkBase(ctx, fresh, func(checkRun) error { return nil })
	return c.baseRuns, err
}

// checkBase runs the checks in a new workspace of the base, and returns how its setup failed, if it did. Only the runs
// in a whole environment are shared.
func (c *checker) checkBase(
	ctx context.Context, fresh environment.Ready, report func(checkRun) error,
) (*task.SetupFailure, error) {
	setup, err := c.environment.FailureOf(ctx, fresh)
	if err != nil {
		return nil, err
	}
	var runs []checkRun
	err = c.runner.runAll(ctx, fresh, task.Short(c.task.DiffBase()), func(run checkRun) error {
		if !run.Result.Passed {
			run.Symptoms = task.SymptomsOf(run.Result)
		}
		runs = append(runs, run)
		return report(run)
	})
	if err != nil {
		return nil, err
	}
	c.baseRuns = runs
	if setup != nil || len(runs) == 0 {
		return setup, nil
	}
	return nil, c.shared.share(ctx, runs)
}

// compareWithBase notes on a failed result whether its check fails on the base too. If the task has changed the setup
// steps, the base runs in another environment, and a failure there excuses nothing.
func (c *checker) compareWithBase(ctx context.Context, result *task.CheckResult) error {
	if result.Passed || c.changedSetup != nil {
		return nil
	}
	fails, known := c.baseFailures[result.Command]
	if !known || fails && c.baseSymptoms == nil {
		runs, err := c.onBase(ctx)
		if err != nil {
			return err
		}
		c.baseFailures = map[string]bool{}
		c.baseSymptoms = nil
		for _, run := range runs {
			c.baseSymptoms = append(c.baseSymptoms, run.Symptoms...)
			c.baseFailures[run.Result.Command] = !run.Result.Passed
		}
	}
	result.FailsOnBase = c.baseFailures[result.Command]
	return nil
}
