package session

import (
	"bytes"
	"context"
	"errors"
	"io/fs"

	"github.com/handoff/handoff/internal/evidence"
	"github.com/handoff/handoff/internal/repoconfig"
	"github.com/handoff/handoff/internal/session/environment"
	"github.com/handoff/handoff/internal/task"
)

// changedSetup returns the setup steps of the task's commit, or nil unless the task has added or changed their file.
func (s *session) changedSetup(ctx context.Context) (*repoconfig.Setup, error) {
	head := s.branch.Mirror.Tree(ctx, s.task.HeadSHA)
	plan, _ := repoconfig.LoadSetup(head)
	if plan == nil {
		return nil, head.Err()
	}
	base := s.branch.Mirror.Tree(ctx, s.task.DiffBase())
	before, _ := fs.ReadFile(base, plan.File) // The file may be new. Err reports a failure of git.
	after, _ := fs.ReadFile(head, plan.File)
	if err := errors.Join(head.Err(), base.Err()); err != nil || bytes.Equal(before, after) {
		return nil, err
	}
	return plan, nil
}

// checkChangedSetup runs the commit's own setup steps as its first check, and the others in what those steps prepare.
func (c checker) checkChangedSetup(
	ctx context.Context, plan *repoconfig.Setup, finished *task.LocalChecksFinished, report evidence.Report,
) (err error) {
	s := c.session
	finished.BaseFailures = s.task.BaseFailures
	if plan.Obstacle != "" {
		return c.record(ctx, finished, resultOfSetup(&task.SetupFailure{Cause: plan.Obstacle}))
	}
	// The agent chose the services' images, so the firewall decides where they may come from.
	c.draft, err = s.environment.Draft(ctx, plan, s.egress.firewall.Client(&s.egress.task, nil).Transport)
	if err != nil {
		return err
	}
	defer c.draft.Close()
	setupPassed, err := c.checkInDraft(ctx, finished)
	if err != nil || !setupPassed || len(s.task.Rules.Checks) == 0 {
		return err
	}
	return c.compareWithBase(ctx, finished, report)
}

func (c checker) checkInDraft(ctx context.Context, finished *task.LocalChecksFinished) (setupPassed bool, err error) {
	head := finished.Commit
	fresh, err := c.checkOut(ctx, head, head)
	if err != nil {
		return false, err
	}
	defer fresh.Close()
	failure, err := c.draft.FailureOf(ctx, fresh)
	if err != nil {
		return false, err
	}
	result := resultOfSetup(failure)
	result.Output += c.session.egress.blocks.notice()
	if err := c.record(ctx, finished, result); err != nil || failure != nil {
		return false, err
	}
	return true, c.runChecksIn(ctx, fresh, head, head,
		func(result task.CheckResult) error { return c.record(ctx, finished, result) })
}

// checkOut returns a new workspace for checks. The task's commit gets its own setup steps, if it has changed them.
func (c checker) checkOut(ctx context.Context, commit, tree string) (environment.Ready, error) {
	s := c.session
	if c.draft == nil || commit != s.task.HeadSHA {
		return s.checkOut(ctx, commit, tree)
	}
	return s.checkOutWith(ctx, c.draft.Open, commit, tree)
}

// resultOfSetup presents a run of the setup steps as a check. A nil failure means that they passed.
func resultOfSetup(failure *task.SetupFailure) task.CheckResult {
	result := task.CheckResult{Name: "Setup steps", Source: task.InSandbox, Passed: true, Outcome: "passed"}
	if failure != nil {
		result.Passed = false
		result.Outcome = "failed"
		result.Output = failure.Cause + "\n" + failure.Output
	}
	return result
}
