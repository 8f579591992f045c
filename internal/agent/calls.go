package agent

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/model"
)

const (
	maxParallelCalls = 8

	codeInterrupted = "interrupted"
	undone          = "Interrupted: the work tree was restored to how it was before this call, so any file changes by it were undone. Make the call again if you still need it."
	skipped         = "Not run: a new message came first. Read it, and make the call again if you still need it."
	maybeDone       = "Interrupted: this call may have run in part, in full or not at all. Check before you make it again."
)

// runCalls runs the latest reply's open calls in order: neighbours that only read together, the others alone.
func (r *run) runCalls(ctx context.Context) error {
	calls := slices.DeleteFunc(slices.Clone(r.conv.calls()),
		func(call model.ToolCall) bool { return r.conv.progress[call.ID].done })
	r.loadServersFor(ctx, calls)
	for len(calls) > 0 {
		size := 1
		for !r.writes(calls[0]) && size < len(calls) && !r.writes(calls[size]) {
			size++
		}
		if err := r.runTogether(ctx, calls[:size]); err != nil {
			return err
		}
		calls = calls[size:]
		if gaveWay, err := r.giveWay(ctx, calls); gaveWay || err != nil {
			return err
		}
	}
	return nil
}

// giveWay skips the calls if a person's message waits, since it may be about them.
func (r *run) giveWay(ctx context.Context, calls []model.ToolCall) (bool, error) {
	if len(calls) == 0 || r != r.main || r.HasMessage == nil || r.conv.progress[calls[0].ID].started {
		return false, nil
	}
	if waits, err := r.HasMessage(ctx); err != nil || !waits {
		return false, err
	}
	for _, call := range calls {
		r.record(event.ToolStart{ToolCallID: call.ID, ToolName: call.Name, Arguments: call.Arguments},
			event.ToolComplete{ToolCallID: call.ID, Error: &event.ToolError{Message: skipped, Code: "skipped"}})
	}
	return true, nil
}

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
		group.Go(func() (err error) {
			results[i], err = r.pass(ctx, call)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	r.record(results...)
	return nil
}

// voidLostCalls settles a turn that an earlier run left open. A turn goes on from a checkpoint taken
// during it, for a question or by a sub-agent. A call whose effects may be lost is never made twice:
// the model is told, and decides about it and about those after it.
func (r *run) voidLostCalls() {
	lost := !r.conv.checkpointed
	for _, call := range r.conv.calls() {
		state := r.conv.progress[call.ID]
		if state.saved || state.done && !r.UndoesTurns {
			continue
		}
		resumable := !state.started || state.asking != "" || !r.writes(call) || call.Name == taskTool
		lost = lost || !resumable
		if lost {
			text := maybeDone
			if r.UndoesTurns && r.tools.byName[call.Name].server == nil { // What a server did elsewhere stays done.
				text = undone
			}
			r.abandonSubagent(call)
			r.record(
				event.ToolComplete{ToolCallID: call.ID, Error: &event.ToolError{Message: text, Code: codeInterrupted}},
			)
		}
	}
}
