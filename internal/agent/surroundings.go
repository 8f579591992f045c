package agent

import (
	"context"
	"fmt"

	"github.com/handoff/handoff/internal/agent/tool"
	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/untrusted"
)

const maxSurroundingsBytes = 4000

// describeSurroundings adds the date, the platform, the toolchains and the top-level files to the first message. There
// they are said once, and the system prompt stays the same for every task, as the prompt cache needs.
func (r *run) describeSurroundings(ctx context.Context) error {
	if !r.cfg.Surroundings || !r.isMain() || r.conv.turn > 0 {
		return nil
	}
	call := tool.Call{Name: tool.Surroundings}
	if _, mayList := r.tools.byName["view"]; !mayList || r.cfg.Hooks.Watches("view") {
		call.Hidden = []string{"/"}
	} else if r.cfg.Policy != nil {
		call.Hidden = r.cfg.Policy.HiddenFromSearch()
	}
	result, err := r.cfg.Executor.Run(ctx, call, func(string) {})
	if err != nil {
		return fmt.Errorf("looking at the surroundings: %w", err)
	}
	if !result.Failed {
		facts := untrusted.Clip(tool.Clean(r.cfg.Redact(result.Content)), maxSurroundingsBytes)
		first := r.conv.messages[0].Text
		r.record(event.MessageTransformed{
			Content:            first,
			TransformedContent: paragraphs(first, "<surroundings>\n"+facts+"\n</surroundings>"),
		})
	}
	return nil
}
