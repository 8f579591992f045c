package agent

import (
	"fmt"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/agent/hook"
	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/repoconfig"
)

// unseenByHooks are the events at which a hook can refuse or change something, and that happen inside an engine.
var unseenByHooks = []string{hook.PreToolUse, hook.PermissionRequest, hook.PostToolUse, hook.SubagentStop}

// refuseEngine returns an error that names each guard which works only if Handoff runs every tool itself.
func (c *Config) refuseEngine() error {
	var guards []string
	if c.Policy != nil {
		for _, rule := range c.Policy.Deny {
			guards = append(guards, fmt.Sprintf("the deny rule %s", rule))
		}
		for _, rule := range c.Policy.Ask {
			guards = append(guards, fmt.Sprintf("the ask rule %s", rule))
		}
	}
	if c.Hooks != nil {
		for _, h := range c.Hooks.Hooks {
			if slices.Contains(unseenByHooks, h.Event) {
				guards = append(guards, fmt.Sprintf("the %s hook in %s", h.Event, h.File))
			}
		}
		if len(c.Hooks.Faults) > 0 {
			guards = append(guards, "a hooks file that cannot be read")
		}
	}
	if c.Profile != nil && !c.Profile.Tools.All() {
		guards = append(guards, "the list of tools of the agent "+c.Profile.ID)
	}
	if c.Offer != nil || c.OfferMain != nil {
		guards = append(guards, "the task's own limits on tools")
	}
	if len(guards) == 0 {
		return nil
	}
	return fault.Permanent("Use the built-in agent, which obeys every guard, or remove the guard.",
		"an engine runs its own tools, so it cannot be made to obey %s", strings.Join(slices.Compact(guards), ", or "))
}

// withoutScopes makes every instruction file part of the system prompt, since Handoff does not see which files an
// engine opens.
func withoutScopes(repo *repoconfig.Config) *repoconfig.Config {
	if repo == nil {
		return nil
	}
	whole := *repo
	whole.Instructions = slices.Clip(repo.Instructions)
	whole.Scoped = nil
	for _, scoped := range repo.Scoped {
		scoped.Text = "For the files " + strings.Join(scoped.ApplyTo, ", ") + ":\n" + scoped.Text
		whole.Instructions = append(whole.Instructions, scoped)
	}
	return &whole
}
