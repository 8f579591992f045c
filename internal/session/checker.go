package session

import (
	"context"
	"sync"

	"github.com/handoff/handoff/internal/branch"
	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/evidence"
	"github.com/handoff/handoff/internal/repoconfig"
	"github.com/handoff/handoff/internal/session/environment"
	"github.com/handoff/handoff/internal/task"
)

// checker runs the repository's checks on the task's commit, and on the trees that explain the results. Each run has a
// new workspace, which the agent never used.
type checker struct {
	// task is the task as it was when the checker was made.
	task         task.Task
	branch       *branch.Branch
	environment  *environment.Source
	runner       checkRunner
	shared       baseResults
	checkOutWith func(ctx context.Context, open openWorkspace, commit, tree string) (environment.Ready, error)
	log          func(context.Context, event.Event) error

	// changedSetup is set if the task has changed the setup file, and draft if those steps can be run.
	changedSetup *repoconfig.Setup
	draft        *environment.Draft
	// sharedSetup is set if a second opinion may need a workspace of the task's commit too.
	sharedSetup *environment.SharedSetup

	// headRuns has a run for each check on the task's commit, in order. It is empty if a changed setup failed.
	headRuns []checkRun
	// baseRuns is what onBase returned.
	baseRuns []checkRun
	// baseFailures and baseSymptoms start as the task's, and replace those in the end.
	baseFailures map[string]bool
	baseSymptoms []uint32
	// removing waits for the removal of the workspace of the task's commit.
	removing sync.WaitGroup
}

func (c *checker) close() {
	c.removing.Wait()
	if c.draft != nil {
		c.draft.Close()
	}
	if c.sharedSetup != nil {
		c.sharedSetup.Close()
	}
}

// judge runs the checks once on the task's commit. It explains a failure, and says whether a pass needs further runs.
func (c *checker) judge(ctx context.Context, report evidence.Report) (task.LocalChecksFinished, error) {
	finished := task.LocalChecksFinished{Commit: c.task.HeadSHA, BaseFailures: c.task.BaseFailures}
	if c.changedSetup != nil && c.changedSetup.Obstacle != "" {
		err := c.record(ctx, &finished, resultOfSetup(&task.SetupFailure{Cause: c.changedSetup.Obstacle}))
		return finished, err
	}
	if len(c.task.Rules.Checks) == 0 && c.changedSetup == nil {
		return finished, nil
	}
	setup, err := c.checkHead(ctx, &finished)
	if err == nil && c.draft == nil {
		err = c.explainSetup(ctx, &finished, setup)
	}
	// A failed setup explains failed checks already.
	if err != nil || len(c.headRuns) == 0 || setup != nil && !finished.Passed() {
		return finished, err
	}
	if finished.Passed() {
		finished.NewTests, finished.AwaitsEvidence = c.knownOfNewTests(report)
		finished.AwaitsEvidence = finished.AwaitsEvidence || c.mustTryOldTests(report)
		return finished, nil
	}
	for i := range finished.Results {
		if err := c.compareWithBase(ctx, &finished.Results[i]); err != nil {
			return finished, err
		}
	}
	finished.BaseFailures = c.baseFailures
	finished.BaseSymptoms = c.baseSymptoms
	return finished, nil
}

// checkHead runs every check on the task's commit, and logs the results. It returns how their setup failed, if it did.
// Setup steps that the task has changed count as the first check, and the others run only if those pass.
func (c *checker) checkHead(ctx context.Context, finished *task.LocalChecksFinished) (*task.SetupFailure, error) {
	head := c.task.HeadSHA
	fresh, err := c.checkOut(ctx, head, head)
	if err != nil {
		return nil, err
	}
	// Removing the workspace can take long, and review need not wait for that. What is left goes at the next start.
	defer c.removing.Go(func() { _ = fresh.Close() })
	failureOf := c.environment.FailureOf
	if c.draft != nil {
		failureOf = c.draft.FailureOf
	}
	setup, err := failureOf(ctx, fresh)
	if err != nil {
		return nil, err
	}
	if c.draft != nil {
		result := resultOfSetup(setup)
		result.Output += c.runner.blocks.report()
		if err := c.record(ctx, finished, result); err != nil || setup != nil {
			return setup, err
		}
	}
	return setup, c.runner.runAll(ctx, fresh, task.Short(head), func(run checkRun) error {
		c.headRuns = append(c.headRuns, run)
		return c.record(ctx, finished, run.Result)
	})
}

// record logs a result on the task's commit, and adds it to finished.
func (c *checker) record(ctx context.Context, finished *task.LocalChecksFinished, result task.CheckResult) error {
	logged := result.Event(finished.Commit)
	if result.Passed {
		result.Output = "" // The log has it.
	}
	finished.Results = append(finished.Results, result)
	return c.log(ctx, logged)
}

// runChecks runs every check in a new workspace, which has HEAD at commit and the files of tree.
func (c *checker) runChecks(ctx context.Context, commit, tree, subject string, report func(checkRun) error) error {
	fresh, err := c.checkOut(ctx, commit, tree)
	if err != nil {
		return err
	}
	defer fresh.Close()
	return c.runner.runAll(ctx, fresh, subject, report)
}

// checkOut returns a new workspace for checks.
func (c *checker) checkOut(ctx context.Context, commit, tree string) (environment.Ready, error) {
	return c.checkOutWith(ctx, c.opener(commit), commit, tree)
}

// opener returns how to prepare a commit's workspace. The task's commit gets its own setup steps, if it changed them.
func (c *checker) opener(commit string) openWorkspace {
	isHead := commit == c.task.HeadSHA
	switch {
	case isHead && c.draft != nil:
		return c.draft.Open
	case isHead && c.sharedSetup != nil:
		return c.sharedSetup.Open
	}
	return c.environment.Open
}
