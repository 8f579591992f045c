package session

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/handoff/handoff/internal/agent"
	"github.com/handoff/handoff/internal/agent/tool"
)

var errOutOfTime = errors.New("the time limit was reached")

// runInTime runs the agent, and enforces its time limit inside a turn too. The agent checks it only between turns.
// A running command is ended at the limit, and its turn is saved. The model then gets a tenth of the limit more to sum
// up, after which the run is cancelled.
func runInTime(ctx context.Context, run agent.Runner, cfg agent.Config, history *agent.History) (agent.Outcome, error) {
	limit := cfg.Limits.Time
	if limit == 0 {
		return run(ctx, cfg, history)
	}
	cfg.Executor = timedExecutor{cfg.Executor, time.Now().Add(limit)}
	timed, cancel := context.WithTimeoutCause(ctx, limit+limit/10, errOutOfTime)
	defer cancel()
	outcome, err := run(timed, cfg, history)
	if err != nil && errors.Is(context.Cause(timed), errOutOfTime) {
		return agent.Outcome{
			Limit: fmt.Sprintf("The agent reached its time limit of %v without finishing.", limit),
		}, cfg.Log.Flush(ctx)
	}
	return outcome, err
}

type timedExecutor struct {
	agent.Executor
	deadline time.Time
}

func (e timedExecutor) Run(ctx context.Context, call tool.Call, onOutput func(string)) (tool.Result, error) {
	if time.Now().After(e.deadline) {
		return tool.Refuse("Not run: this run has reached its time limit."), nil
	}
	timed, cancel := context.WithDeadlineCause(ctx, e.deadline, errOutOfTime)
	defer cancel()
	result, err := e.Executor.Run(timed, call, onOutput)
	if err != nil && ctx.Err() == nil && timed.Err() != nil {
		return tool.Refuse("Interrupted: this run reached its time limit. What the call had written is kept."), nil
	}
	return result, err
}
