package agent

import (
	"slices"
	"strings"
)

// getsPatchTool reports whether the agent is offered apply_patch, which GPT models are trained to edit with. The tool
// does the work of create and edit, so it is held back wherever it would get around something that applies to those.
func (r *run) getsPatchTool() bool {
	name := strings.ToLower(r.model.AtProvider)
	if !strings.Contains(name, "gpt-") && !strings.Contains(name, "codex") {
		return false
	}
	for _, editor := range []string{"create", "edit"} {
		isReplaced := slices.ContainsFunc(r.cfg.HostTools, func(t HostTool) bool { return t.Definition.Name == editor })
		if isReplaced || !r.cfg.offers(r.role, builtInID(editor)) || r.cfg.Hooks.Watches(editor) {
			return false
		}
	}
	return true
}
