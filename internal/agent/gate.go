package agent

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/handoff/handoff/internal/agent/hook"
	"github.com/handoff/handoff/internal/agent/tool"
	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/model"
)

// runCall is the gate that every call of every agent goes through: scope, hooks, permission, run, redact.
// It is safe for concurrent use.
func (r *run) runCall(ctx context.Context, call model.ToolCall) (event.ToolComplete, error) {
	if err := ctx.Err(); err != nil {
		return event.ToolComplete{}, err
	}
	if mistake := r.outOfScope(call); mistake != "" {
		refused := r.resultEvent(call, tool.Result{Content: mistake, Failed: true})
		if _, known := r.tools.byName[call.Name]; !known && isBuiltIn(call.Name) {
			r.markDenied(ctx, call, refused.Error)
		}
		return refused, nil
	}
	before, err := r.fire(ctx,
		hook.Input{Event: hook.PreToolUse, ToolCallID: call.ID, ToolName: call.Name, ToolArgs: call.Arguments})
	if err != nil {
		return event.ToolComplete{}, err
	}
	if before.Args != nil {
		call.Arguments = before.Args
	}
	refusal, err := r.permit(ctx, call, before)
	if err != nil || refusal != "" {
		refused := r.resultEvent(call, tool.Result{Content: refusal, Failed: true})
		if refusal != "" {
			r.markDenied(ctx, call, refused.Error)
		}
		return refused, err
	}

	result, err := r.execute(ctx, call)
	if err != nil {
		return event.ToolComplete{}, fmt.Errorf("running %s: %w", call.Name, err)
	}
	result.Content = r.cfg.Redact(result.Content)
	result, err = r.runPostHooks(ctx, call, result)
	if err != nil {
		return event.ToolComplete{}, err
	}
	attachments, imageNotes, err := r.cfg.saveImages(ctx, result.Images)
	if err != nil {
		return event.ToolComplete{}, err
	}
	instructions, files := r.newInstructions(call)
	result.Content = paragraphs(result.Content, imageNotes, before.Context, instructions)
	complete := r.resultEvent(call, result)
	complete.Instructions = files
	complete.Attachments = attachments
	return complete, nil
}

func (r *run) markDenied(ctx context.Context, call model.ToolCall, refusal *event.ToolError) {
	refusal.Code = codeDenied
	if r.cfg.OnDenied != nil {
		r.cfg.OnDenied(ctx, call, refusal.Message)
	}
}

// outOfScope returns why a call is invalid for this agent, worded for the model, or "" if the call is valid.
func (r *run) outOfScope(call model.ToolCall) string {
	t, known := r.tools.byName[call.Name]
	switch {
	case r.conv.truncated:
		return "Not run: your reply was cut off by the output limit. Make smaller calls, " +
			"such as a short file that you then extend with edit."
	case !known:
		return fmt.Sprintf("There is no tool named %q. The tools are %s.", call.Name,
			cmp.Or(strings.Join(r.tools.names(), ", "), "none"))
	case r.cfg.Planning && !t.ReadOnly && (t.id.Source != BuiltIn || t.EditsFiles):
		return "Not run: nothing may be changed until a person has approved a plan. Go on reading, " +
			"and give the plan as your final message."
	case !call.HasObject():
		return fmt.Sprintf("Not run: the arguments must be one valid JSON object. You sent: %.500s", call.Arguments)
	}
	return ""
}

// execute runs a call on an MCP server, in this process or in the Executor.
func (r *run) execute(ctx context.Context, call model.ToolCall) (result tool.Result, err error) {
	t := r.tools.byName[call.Name]
	if call.Name != taskTool { // A resumed sub-agent has yet to learn which of its calls were lost.
		r.team.ranCall.Store(true)
	}
	if !t.ReadOnly {
		// Deferred, because a sub-agent's checkpoints clear the flag while the call runs.
		defer r.team.dirty.Store(true)
	}
	switch {
	case t.server != nil:
		return r.servers.callServer(ctx, t, call)
	case t.run != nil:
		result, err = t.run(ctx, call)
		if t.final && err == nil && !result.Failed {
			r.record(event.TaskComplete{Summary: result.Content})
		}
	default:
		result, err = r.callExecutor(ctx, call)
	}
	return result, err
}

func (r *run) callExecutor(ctx context.Context, call model.ToolCall) (tool.Result, error) {
	if call.Name == tool.Bash {
		r.team.ranCommand.Store(true)
	}
	request := tool.Call{Name: call.Name, Arguments: call.Arguments}
	if r.cfg.Policy != nil {
		request.Hidden = r.cfg.Policy.HiddenFromSearch()
	}
	live := liveText{redact: r.cfg.Redact, breaks: "\r\n", show: func(text string) {
		r.stream(event.ToolOutput{ToolCallID: call.ID, PartialOutput: text})
	}}
	return r.cfg.Executor.Run(ctx, request, live.write)
}

// runPostHooks fires the postToolUse and postToolUseFailure hooks, which may replace the result or add to it.
func (r *run) runPostHooks(ctx context.Context, call model.ToolCall, result tool.Result) (tool.Result, error) {
	if !result.Failed {
		out, err := r.fire(ctx, hook.Input{
			Event:      hook.PostToolUse,
			ToolCallID: call.ID,
			ToolName:   call.Name,
			ToolArgs:   call.Arguments,
			ToolResult: result.Content,
		})
		if out.Result != nil {
			result = tool.Result{Content: *out.Result, Failed: out.Failed}
		}
		result.Content = paragraphs(result.Content, out.Context)
		if err != nil || !result.Failed {
			return result, err
		}
	}
	out, err := r.fire(ctx, hook.Input{
		Event:      hook.PostToolUseFailure,
		ToolCallID: call.ID,
		ToolName:   call.Name,
		ToolArgs:   call.Arguments,
		Error:      result.Content,
	})
	result.Content = paragraphs(result.Content, out.Context)
	return result, err
}

// resultEvent redacts and cleans a result, and returns the event that records it.
func (r *run) resultEvent(call model.ToolCall, result tool.Result) event.ToolComplete {
	content := tool.Clean(r.cfg.Redact(result.Content)) // An executor's replies are untrusted.
	if result.Failed {
		return event.ToolComplete{ToolCallID: call.ID, Error: &event.ToolError{Message: content, Code: "failure"}}
	}
	return event.ToolComplete{ToolCallID: call.ID, Success: true, Result: &event.ToolResult{Content: content}}
}
