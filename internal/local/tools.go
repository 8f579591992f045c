package local

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/agent"
	"github.com/handoff/handoff/internal/repoconfig"
)

func toolsOffered(available, excluded []string) (func(agent.ToolID) bool, error) {
	isAvailable, badAvailable := toolsNamed(available)
	isExcluded, badExcluded := toolsNamed(excluded)
	return func(id agent.ToolID) bool { return (available == nil || isAvailable(id)) && !isExcluded(id) }, cmp.Or(
		badAvailable, badExcluded,
	)
}

// toolsNamed takes a name that the model would see as that tool alone, and any other as a profile would.
func toolsNamed(names []string) (func(agent.ToolID) bool, error) {
	runtime := repoconfig.ToolFilter{}.Names()
	aliases := slices.DeleteFunc(append([]string{}, names...), func(name string) bool {
		return slices.Contains(runtime, name) || strings.Contains(name, "-") && !strings.Contains(name, "/")
	})
	filter, unknown := repoconfig.ParseTools(aliases)
	if len(unknown) > 0 { // A slip in --excluded-tools would otherwise leave the tool on.
		return nil, fmt.Errorf(
			"there is no tool named %q; the tools are %s, and an MCP server's as SERVER/TOOL or SERVER/*", unknown[0],
			strings.Join(runtime, ", "),
		)
	}
	return func(id agent.ToolID) bool {
		if id.Source == agent.FromMCP {
			return slices.Contains(names, id.Name) || slices.Contains(names, id.Server) ||
				filter.AllowsMCP(id.Server, id.ServerTool)
		}
		return slices.Contains(names, id.Name) || filter.Allows(id.Name)
	}, nil
}
