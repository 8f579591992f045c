package agent

import (
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/handoff/handoff/internal/agent/tool"
	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/model"
)

const maxParallelCalls = 8

// runCalls runs the latest reply's calls in order: neighbours that only read together, the others alone.
func (r *run) runCalls(ctx context.Context) (wrote bool, err error) {
	for calls := r.conv.calls(); len(calls) > 0; {
		size := 1
		if r.gate.writes(calls[0]) {
			wrote = !r.conv.truncated
		} else {
			for size < len(calls) && !r.gate.writes(calls[size]) {
				size++
			}
		}
		if err := r.runTogether(ctx, calls[:size]); err != nil {
			return wrote, err
		}
		calls = calls[size:]
	}
	return wrote, nil
}

func (r *run) runTogether(ctx context.Context, calls []model.ToolCall) error {
	results := make([]event.Payload, len(calls))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(maxParallelCalls)
	truncated := r.conv.truncated
	for i, call := range calls {
		r.record(event.ToolStart{ToolCallID: call.ID, ToolName: call.Name, Arguments: call.Arguments})
		group.Go(func() error {
			result, err := r.gate.pass(ctx, call, truncated)
			results[i] = completion(call.ID, result)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	r.record(results...)
	return nil
}

func completion(callID string, result tool.Result) event.ToolComplete {
	if result.Failed {
		return event.ToolComplete{ToolCallID: callID, Error: &event.ToolError{Message: result.Content, Code: "failure"}}
	}
	return event.ToolComplete{ToolCallID: callID, Success: true, Result: &event.ToolResult{Content: result.Content}}
}
