package local

import (
	"fmt"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/agent"
	"github.com/handoff/handoff/internal/repoconfig"
)

// toolsOffered returns the filter for --available-tools and --excluded-tools.
func toolsOffered(available, excluded []string) (func(agent.ToolID) bool, error) {
	isAvailable, err := toolsNamed(available)
	if err != nil {
		return nil, err
	}
	isExcluded, err := toolsNamed(excluded)
	if err != nil {
		return nil, err
	}
	return func(id agent.ToolID) bool { return (available == nil || isAvailable(id)) && !isExcluded(id) }, nil
}

// toolsNamed returns a function that reports whether the list names a tool. A name that the model sees matches only
// that tool. Any other name is read like an entry in a profile's tool list.
func toolsNamed(names []string) (func(agent.ToolID) bool, error) {
	runtime := repoconfig.ToolFilter{}.Names()
	aliases := slices.DeleteFunc(append([]string{}, names...), func(name string) bool {
		return slices.Contains(runtime, name) || strings.Contains(name, "-") && !strings.Contains(name, "/")
	})
	filter, unknown := repoconfig.ParseTools(aliases)
	if len(unknown) > 0 { // A typo in --excluded-tools would otherwise leave the tool on.
		return nil, fmt.Errorf("there is no tool named %q; the tools are %s, "+
			"and an MCP server's as SERVER/TOOL or SERVER/*", unknown[0], strings.Join(runtime, ", "))
	}
	return func(id agent.ToolID) bool {
		if id.Source == agent.FromMCP {
			return slices.Contains(names, id.Name) || slices.Contains(names, id.Server) ||
				filter.AllowsMCP(id.Server, id.ServerTool)
		}
		return slices.Contains(names, id.Name) || filter.Allows(id.Name)
	}, nil
}
