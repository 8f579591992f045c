package session

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/session/environment"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/untrusted"
	"github.com/handoff/handoff/internal/workspace/sandbox"
)

const (
	checkTimeout = 30 * time.Minute
	// A check's last megabyte is collected, and of that the start and the end are kept.
	collectedOutput = 1 << 20
	keptOutput      = 12 << 10
)

var errCheckTimedOut = fmt.Errorf("timed out after %.0f minutes", checkTimeout.Minutes())

// check inspects the task's commit and runs the repository's checks on it, in a sandbox that the agent never used.
func (s *session) check(ctx context.Context) error {
	if err := s.openBranch(ctx); err != nil {
		return err
	}
	moved, err := s.branch.Refork(ctx, s.task)
	if err == nil && moved != nil {
		err = s.save(ctx, *moved)
	}
	if err != nil {
		return fmt.Errorf("finding where the branch leaves its base: %w", err)
	}
	report, inspected, err := s.branch.Inspect(ctx, s.task)
	if err != nil {
		return fmt.Errorf("inspecting the commit: %w", err)
	}
	if err := s.save(ctx, inspected); err != nil {
		return err
	}
	finished := task.LocalChecksFinished{Commit: s.task.HeadSHA}
	changed, err := s.changedSetup(ctx)
	if err != nil {
		return err
	}
	if len(s.task.Rules.Checks) == 0 && changed == nil {
		return s.save(ctx, store.Progress{Fact: finished})
	}
	if err := s.requireSandbox(ctx); err != nil {
		return err
	}
	if err := s.openEnvironment(ctx); err != nil {
		return err
	}
	checks := checker{session: s}
	if changed != nil {
		if err := checks.checkChangedSetup(ctx, changed, &finished, report); err != nil {
			return err
		}
		return s.save(ctx, store.Progress{Fact: finished})
	}
	setup, err := checks.checkHead(ctx, &finished)
	if err != nil {
		return err
	}
	if err := checks.explainSetup(ctx, &finished, setup); err != nil {
		return err
	}
	// A failed setup explains failed checks already.
	if setup == nil || len(task.Verdict{Results: finished.Results}.Failures()) == 0 {
		if err := checks.compareWithBase(ctx, &finished, report); err != nil {
			return err
		}
	}
	return s.save(ctx, store.Progress{Fact: finished})
}

// checker runs the repository's checks on the task's commit, and on the trees that explain the results.
type checker struct {
	session *session
	// draft is set if the task has changed the setup file.
	draft *environment.Draft
}

// runChecks runs every check in a new workspace, which has HEAD at commit and the files of tree.
func (c checker) runChecks(ctx context.Context, commit, tree string, report func(task.CheckResult) error) error {
	fresh, err := c.checkOut(ctx, commit, tree)
	if err != nil {
		return err
	}
	defer fresh.Close()
	return c.runChecksIn(ctx, fresh, commit, tree, report)
}

// checkHead runs every check on the task's commit, and logs the results. It returns how their setup failed, if it did.
func (c checker) checkHead(ctx context.Context, finished *task.LocalChecksFinished) (*task.SetupFailure, error) {
	head := finished.Commit
	fresh, err := c.session.checkOut(ctx, head, head)
	if err != nil {
		return nil, err
	}
	defer fresh.Close()
	setup, err := c.session.environment.FailureOf(ctx, fresh)
	if err != nil {
		return nil, err
	}
	return setup, c.runChecksIn(ctx, fresh, head, head,
		func(result task.CheckResult) error { return c.record(ctx, finished, result) })
}

// record logs a result on the task's commit, and adds it to finished.
func (c checker) record(ctx context.Context, finished *task.LocalChecksFinished, result task.CheckResult) error {
	logged := result.Event(finished.Commit)
	if result.Passed {
		result.Output = "" // The log has it.
	}
	finished.Results = append(finished.Results, result)
	return c.session.save(ctx, store.Progress{Events: []event.Event{logged}})
}

func (c checker) runChecksIn(
	ctx context.Context, fresh environment.Ready, commit, tree string, report func(task.CheckResult) error,
) error {
	subject := task.Short(commit)
	if tree != commit && commit == c.session.task.HeadSHA {
		subject += withOldTests
	} else if tree != commit {
		subject += ", with this branch's tests"
	}
	for i, check := range c.session.task.Rules.Checks {
		// A formatter or a generator must not fix the commit for the checks after it, nor a test leave them its rows.
		if i > 0 {
			if err := errors.Join(fresh.Services.Reset(), fresh.Clone.Restore(ctx)); err != nil {
				return err
			}
		}
		starting := event.SessionInfo{
			InfoType: "check",
			Message:  "Running the check “" + check.Name + "” on " + subject + ".",
		}
		if err := c.session.save(ctx, store.Progress{Events: []event.Event{event.New(starting)}}); err != nil {
			return err
		}
		result, err := c.runCheck(ctx, fresh, check)
		if err != nil {
			return fmt.Errorf("running the check %q: %w", check.Name, err)
		}
		if err := report(result); err != nil {
			return err
		}
	}
	return nil
}

func (c checker) runCheck(ctx context.Context, in environment.Ready, check task.Check) (task.CheckResult, error) {
	if err := in.Services.Wait(ctx); err != nil {
		return task.CheckResult{}, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, checkTimeout, errCheckTimedOut)
	defer cancel()
	output := sandbox.NewTail(collectedOutput)
	// As in GitHub Actions, any failing command of a script or a pipeline fails the check.
	command := sandbox.Command{
		Args:              []string{"bash", "-e", "-o", "pipefail", "-c", "--", check.Run},
		MergeStderr:       true,
		MayLeaveProcesses: true,
	}
	values, _ := c.session.shellValues()
	command.Env = append(values, in.Env...)
	defer c.session.egress.blocks.during(requestSource{"a check", check.Run})()
	exit, err := in.Run(ctx, command, output)

	result := task.CheckResult{Name: check.Name, Source: task.InSandbox, Command: check.Run}
	shown := c.session.mask(untrusted.Visible(untrusted.WithoutANSI(output.String())))
	result.Output = untrusted.Clip(shown, keptOutput) + c.session.egress.blocks.notice()
	result.Output += c.session.environment.NewsOf(in.Services)
	switch {
	case errors.Is(err, errCheckTimedOut):
		result.Outcome = errCheckTimedOut.Error()
	case exit.Limit != "":
		result.Outcome = "ended at a limit"
		result.Output += "\n[" + exit.Limit + "]"
	case err != nil:
		return result, err
	case exit.Code < 0:
		result.Outcome = "killed by a signal"
	default:
		result.Passed = exit.Code == 0
		result.ExitCode = &exit.Code
		result.Outcome = fmt.Sprintf("exit code %d", exit.Code)
	}
	return result, nil
}
