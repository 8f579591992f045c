package agent

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/model"
)

const (
	maxParallelCalls = 8
	skipped          = "Not run: a new message came first. Read it, and make the call again if you still need it."
)

// runCalls runs the latest reply's unfinished calls in order. Consecutive read-only calls run in parallel,
// and every other call runs alone.
func (r *run) runCalls(ctx context.Context) error {
	calls := r.openCalls()
	r.servers.loadServersFor(ctx, calls)
	for len(calls) > 0 {
		size := 1
		for !r.writes(calls[0]) && size < len(calls) && !r.writes(calls[size]) {
			size++
		}
		if err := r.runTogether(ctx, calls[:size]); err != nil {
			return err
		}
		calls = calls[size:]
		if didSkip, err := r.skipForMessage(ctx, calls); didSkip || err != nil {
			return err
		}
	}
	return nil
}

// openCalls returns the latest reply's calls that have no result yet.
func (r *run) openCalls() []model.ToolCall {
	return slices.DeleteFunc(slices.Clone(r.conv.calls()),
		func(call model.ToolCall) bool { return r.conv.progress[call.ID].done })
}

// skipForMessage skips the calls if a person's message is waiting, because the message may change what should be done.
// It reports whether it skipped them.
func (r *run) skipForMessage(ctx context.Context, calls []model.ToolCall) (bool, error) {
	if len(calls) == 0 || !r.isMain() || r.cfg.HasMessage == nil || r.conv.progress[calls[0].ID].started {
		return false, nil
	}
	if waits, err := r.cfg.HasMessage(ctx); err != nil || !waits {
		return false, err
	}
	for _, call := range calls {
		r.record(event.ToolStart{ToolCallID: call.ID, ToolName: call.Name, Arguments: call.Arguments},
			event.ToolComplete{ToolCallID: call.ID, Error: &event.ToolError{Message: skipped, Code: "skipped"}})
	}
	return true, nil
}

// runTogether runs calls in parallel, and records their results in the order of the calls.
func (r *run) runTogether(ctx context.Context, calls []model.ToolCall) error {
	for _, call := range calls {
		if !r.conv.progress[call.ID].started {
			id := r.tools.byName[call.Name].id
			r.record(event.ToolStart{
				ToolCallID: call.ID,
				ToolName:   call.Name,
				Arguments:  call.Arguments,
				Server:     id.Server,
				ServerTool: id.ServerTool,
			})
		}
	}
	results := make([]event.Payload, len(calls))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(maxParallelCalls)
	for i, call := range calls {
		group.Go(func() error {
			// A panic on this goroutine would end the whole process. As an error, it ends only this run.
			return fault.CatchPanic(func() (err error) {
				results[i], err = r.runCall(ctx, call)
				return err
			})
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	r.record(results...)
	return nil
}
