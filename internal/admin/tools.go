package admin

import (
	"maps"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/refuse"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/untrusted"
)

// changeTools sets the switches that are named, and keeps the others.
func changeTools(tools *task.Tools, switches map[string]bool) error {
	for _, name := range slices.Sorted(maps.Keys(switches)) {
		field := tools.Switch(name)
		if field == nil {
			return refuse.Input("enabled_tools", "There is no tool %q. The tools are %s.",
				untrusted.Line(name, 100), strings.Join(task.ToolNames, ", "))
		}
		*field = switches[name]
	}
	return nil
}
