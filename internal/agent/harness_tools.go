package agent

import (
	"context"
	"slices"

	"github.com/handoff/handoff/internal/agent/tool"
	"github.com/handoff/handoff/internal/model"
)

// Tools starts the MCP servers, and returns the tools that Handoff lends to an engine: theirs, the skills' and the
// host's. The engine has its own for files and commands.
func (h *Harness) Tools(ctx context.Context) ([]model.Tool, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	r := h.run
	if err := r.begin(ctx, ""); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(slices.Clone(r.tools.offered), func(t model.Tool) bool {
		own := r.tools.byName[t.Name]
		return own.run == nil && own.server == nil || t.Name == taskTool
	}), ctx.Err()
}

// Call runs one of the tools that Tools returned.
func (h *Harness) Call(ctx context.Context, call model.ToolCall) (tool.Result, error) {
	r := h.run
	t := r.tools.byName[call.Name]
	if r.cfg.Planning && !t.ReadOnly {
		return tool.Refuse("Not run: nothing may be changed until a person has approved a plan."), nil
	}
	if t.server == nil { // These tools write to the log, and are quick.
		h.mu.Lock()
		defer h.mu.Unlock()
	}
	result, err := r.execute(ctx, call)
	result.Content = tool.Clean(r.cfg.Redact(result.Content))
	return result, err
}
