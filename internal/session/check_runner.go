package session

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/evidence"
	"github.com/handoff/handoff/internal/session/environment"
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

// errSkipOtherChecks is what a caller of runAll reports once it has its answer.
var errSkipOtherChecks = errors.New("the other checks need not run")

// checkRun is what one check said of one tree. A base's runs are stored as JSON, and shared between tasks.
type checkRun struct {
	Result task.CheckResult `json:"result"`
	// Reported counts the passes and failures that test runners reported. It is 0 if that is unknown.
	Reported int `json:"reported,omitempty"`
	// IsLong means that another run's output could lose its start, and some of its totals with it.
	IsLong bool `json:"is_long,omitempty"`
	// Payload is a small digest of what the check wrote to its workspace.
	Payload json.RawMessage `json:"payload,omitempty"`
	// Symptoms is set for a run that failed on the base, whose output is not kept.
	Symptoms []uint32 `json:"symptoms,omitempty"`
}

// checkRunner runs a repository's checks in a workspace that it is given.
type checkRunner struct {
	checks []task.Check
	// values are the repository's variables and secrets, as NAME=value.
	values      []string
	mask        func(string) string
	blocks      *blockWatch
	environment *environment.Source
	log         func(context.Context, event.Event) error
}

// runAll runs the checks in order, and passes each run to report. The log says that they run on subject.
func (r checkRunner) runAll(
	ctx context.Context, in environment.Ready, subject string, report func(checkRun) error,
) error {
	for i, check := range r.checks {
		// A formatter or a generator must not fix the commit for the checks after it, nor a test leave them its rows.
		if i > 0 {
			in.StopProcesses() // Nor may a process that one check left behind write while the next runs.
			if err := errors.Join(in.Services.Reset(), in.Clone.Restore(ctx)); err != nil {
				return fmt.Errorf("resetting the workspace for the check %q: %w", check.Name, err)
			}
		}
		starting := event.SessionInfo{
			InfoType: "check",
			Message:  "Running the check “" + check.Name + "” on " + subject + ".",
		}
		if err := r.log(ctx, event.New(starting)); err != nil {
			return err
		}
		run, err := r.runAndCollect(ctx, in, check)
		if err != nil {
			return fmt.Errorf("running the check %q: %w", check.Name, err)
		}
		err = report(run)
		if errors.Is(err, errSkipOtherChecks) {
			return nil
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r checkRunner) run(ctx context.Context, in environment.Ready, check task.Check) (checkRun, error) {
	if err := in.Services.Wait(ctx); err != nil {
		return checkRun{}, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, checkTimeout, errCheckTimedOut)
	defer cancel()
	output := sandbox.NewTail(collectedOutput)
	command := environment.CheckCommand(check, slices.Concat(r.values, in.Env))
	defer r.blocks.during(requestSource{"a check", check.Run})()
	exit, err := in.Run(ctx, command, output)

	result := task.CheckResult{Name: check.Name, Source: task.InSandbox, Command: check.Run}
	shown := r.mask(untrusted.Visible(untrusted.WithoutANSI(output.String())))
	result.Output = untrusted.Clip(shown, keptOutput) + r.blocks.report()
	result.Output += r.environment.NewsOf(in.Services)
	switch {
	case errors.Is(err, errCheckTimedOut):
		result.Outcome = errCheckTimedOut.Error()
	case exit.Limit != "":
		result.Outcome = "ended at a limit"
		result.Output += "\n[" + exit.Limit + "]"
	case err != nil:
		return checkRun{}, err
	case exit.Code < 0:
		result.Outcome = "killed by a signal"
	default:
		result.Passed = exit.Code == 0
		result.ExitCode = &exit.Code
		result.Outcome = fmt.Sprintf("exit code %d", exit.Code)
	}
	isLong := len(shown) > collectedOutput/2
	return checkRun{Result: result, Reported: evidence.CountResults(shown), IsLong: isLong}, nil
}
