package agent

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/handoff/handoff/internal/agent/tool"
	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/model"
)

// gate knows which tools an agent has, and stands between every call and its tool.
type gate struct {
	// offered is what the model is told, in an order that never changes.
	offered []model.Tool
	// tools holds built-in tools too, which have no Run.
	tools      map[string]HostTool
	executor   Executor
	log        Log
	redact     func(string) string
	ranCommand atomic.Bool
}

func newGate(cfg Config) (*gate, error) {
	g := &gate{tools: map[string]HostTool{}, executor: cfg.Executor, log: cfg.Log, redact: cfg.Redact}
	var builtins []HostTool
	for _, definition := range tool.Definitions() {
		builtins = append(builtins, HostTool{Definition: definition})
	}
	for _, t := range slices.Concat(builtins, cfg.HostTools) {
		d := t.Definition
		if _, taken := g.tools[d.Name]; taken {
			return nil, fault.Permanent("", "two tools are named %q", d.Name)
		}
		g.tools[d.Name] = t
		g.offered = append(g.offered, model.Tool{Name: d.Name, Description: d.Description, Schema: d.Schema})
	}
	return g, nil
}

// writes reports whether the call may change the work tree.
func (g *gate) writes(call model.ToolCall) bool {
	t, known := g.tools[call.Name]
	return known && !t.Definition.ReadOnly
}

// pass takes one call through every step: admit, run, redact. It is safe for concurrent use.
func (g *gate) pass(ctx context.Context, call model.ToolCall, truncated bool) (tool.Result, error) {
	if err := ctx.Err(); err != nil {
		return tool.Result{}, err
	}
	result, refused := g.refusal(call, truncated)
	if !refused {
		var err error
		if result, err = g.run(ctx, call); err != nil {
			return tool.Result{}, fmt.Errorf("running %s: %w", call.Name, err)
		}
	}
	if g.redact != nil {
		result.Content = g.redact(result.Content)
	}
	result.Content = tool.Clean(result.Content) // An executor's replies are untrusted.
	return result, nil
}

func (g *gate) refusal(call model.ToolCall, truncated bool) (result tool.Result, refused bool) {
	switch _, known := g.tools[call.Name]; {
	case truncated:
		return tool.Refuse("Not run: your reply was cut off by the output limit. Make smaller calls, such as a short file that you then extend with edit."), true
	case !known:
		return tool.Refuse("There is no tool named %q. The tools are %s.", call.Name, strings.Join(slices.Sorted(maps.Keys(g.tools)), ", ")), true
	case !call.HasObject():
		return tool.Refuse("Not run: the arguments must be one valid JSON object. You sent: %.500s", call.Arguments), true
	}
	return tool.Result{}, false
}

func (g *gate) run(ctx context.Context, call model.ToolCall) (tool.Result, error) {
	if host := g.tools[call.Name]; host.Run != nil {
		return host.Run(ctx, call.Arguments)
	}
	if call.Name == tool.Bash {
		g.ranCommand.Store(true)
	}
	live := liveOutput{redact: g.redact, show: func(text string) {
		g.log.Stream(event.NewEphemeral(event.ToolOutput{ToolCallID: call.ID, PartialOutput: text}))
	}}
	return g.executor.Run(ctx, tool.Call{Name: call.Name, Arguments: call.Arguments}, live.write)
}

// liveOutput passes on a running command's output. With secrets to hide it passes on whole lines only,
// so that none slips through in two pieces. An unfinished last line is seen in the result.
type liveOutput struct {
	redact  func(string) string
	show    func(string)
	pending string
}

func (o *liveOutput) write(chunk string) {
	if o.redact != nil {
		text := o.pending + chunk
		end := strings.LastIndexAny(text, "\r\n") + 1
		chunk, o.pending = o.redact(text[:end]), text[end:min(len(text), end+tool.MaxResultBytes)]
	}
	if chunk != "" {
		o.show(tool.Clean(chunk))
	}
}
