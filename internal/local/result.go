package local

import (
	"cmp"
	"context"

	"github.com/handoff/handoff/internal/agent"
	"github.com/handoff/handoff/internal/fault"
)

// The exit codes. They are a contract with scripts.
const (
	Done = 0
	// Failed is a fault that trying again will not cure, such as a bad key.
	Failed = 1
	// Usage means that the run never started.
	Usage = 2
	// Blocked means that the agent ran and did not get the task done.
	Blocked = 3
	// Transient is worth trying again. It is EX_TEMPFAIL.
	Transient   = 75
	Interrupted = 130
)

// Result is how a run ended.
type Result struct {
	code int
	// label is the exit code's name, and message says why the run ended that way.
	label, message string
	answer         string
}

// Refusal is the result of a run that could not start.
func Refusal(err error) Result {
	return Result{code: Usage, label: "usage", message: fault.Explain(err)}
}

// Refuse reports a mistake in the command line as Run would, and returns the exit code.
func Refuse(o Options, err error) int {
	return newOutput(o).finish(Refusal(err))
}

// resultOf turns the agent's outcome, or its error, into an exit code and a message.
func resultOf(ctx context.Context, outcome agent.Outcome, err error) Result {
	why := cmp.Or(outcome.Limit, outcome.Blocked, outcome.Refused)
	switch {
	case err != nil && ctx.Err() != nil:
		return Result{code: Interrupted, label: "interrupted", message: "The run was ended by a signal."}
	case err != nil && fault.Of(err).Kind == fault.Deterministic:
		return Result{code: Failed, label: "failed", message: fault.Explain(err)}
	case err != nil:
		return Result{code: Transient, label: "transient", message: fault.Explain(err)}
	case outcome.Waiting != nil:
		return Result{code: Blocked, label: "blocked", message: "Nobody answered: " + outcome.Waiting.Text}
	case why != "":
		return Result{code: Blocked, label: "blocked", message: why, answer: outcome.Answer}
	}
	return Result{code: Done, label: "done", answer: outcome.Answer}
}
