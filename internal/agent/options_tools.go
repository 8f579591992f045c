package agent

import (
	"fmt"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/repoconfig"
)

// checkToolList refuses entries that could match nothing, since an exclusion would then fail unnoticed.
func checkToolList(field string, entries []string) error {
	for _, entry := range entries {
		source, name, qualified := strings.Cut(entry, ":")
		if !qualified {
			name = entry
		}
		isWildcard := qualified && name == "*" || !qualified && strings.HasSuffix(name, "/*")
		if name == "" || strings.ContainsAny(name, "*() ,") && !isWildcard ||
			qualified && !slices.Contains([]string{BuiltIn, FromMCP, Custom}, source) {
			return fmt.Errorf("%s: %q names no tool; write NAME, or builtin:, mcp: or custom: followed by NAME or *",
				field, entry)
		}
	}
	return nil
}

// toolMatcher returns a test for the tools that a list names. A name that is neither a built-in tool's nor
// a host tool's is read as in a profile, so "shell" and "server/tool" work too.
func toolMatcher(entries []string, hosts []HostTool) func(ToolID) bool {
	builtIn := repoconfig.ToolFilter{}.Names()
	var tests []func(ToolID) bool
	for _, entry := range entries {
		source, name, qualified := strings.Cut(entry, ":")
		if !qualified {
			source = ""
			name = entry
		}
		aliases := []string{}
		if !slices.Contains(builtIn, name) && !isHostTool(hosts, name) {
			aliases = []string{name}
		}
		filter, _ := repoconfig.ParseTools(aliases)
		tests = append(tests, func(id ToolID) bool {
			switch {
			case qualified && id.Source != source:
				return false
			case name == "*" || name == id.Name:
				return true
			case id.Source == FromMCP:
				return filter.AllowsMCP(id.Server, id.ServerTool)
			}
			return id.Source == BuiltIn && filter.Allows(id.Name)
		})
	}
	return func(id ToolID) bool {
		return slices.ContainsFunc(tests, func(test func(ToolID) bool) bool { return test(id) })
	}
}

// narrowed returns offer less the tools that are not available or are excluded. A nil list of available ones is no limit.
func narrowed(offer func(ToolID) bool, available, excluded []string, hosts []HostTool) func(ToolID) bool {
	if available == nil && len(excluded) == 0 {
		return offer
	}
	isAvailable := toolMatcher(available, hosts)
	isExcluded := toolMatcher(excluded, hosts)
	return func(id ToolID) bool {
		return (offer == nil || offer(id)) && (available == nil || isAvailable(id)) && !isExcluded(id)
	}
}

func isHostTool(hosts []HostTool, name string) bool {
	return slices.ContainsFunc(hosts, func(h HostTool) bool { return h.Definition.Name == name })
}
