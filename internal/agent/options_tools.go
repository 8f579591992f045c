package agent

import (
	"fmt"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/repoconfig"
)

// checkToolList rejects entries that can never match a tool, because a mistyped exclusion would silently
// leave the tool on.
func checkToolList(field string, entries []string) error {
	for _, entry := range entries {
		source, name, qualified := strings.Cut(entry, ":")
		if !qualified {
			name = entry
		}
		isWildcard := qualified && name == "*" || !qualified && strings.HasSuffix(name, "/*")
		badName := name == "" || strings.ContainsAny(name, "*() ,") && !isWildcard
		badSource := qualified && !slices.Contains([]string{BuiltIn, FromMCP, Custom}, source)
		if badName || badSource {
			return fmt.Errorf("%s: %q names no tool; write NAME, or builtin:, mcp: or custom: followed by NAME or *",
				field, entry)
		}
	}
	return nil
}

// toolMatcher returns a function that reports whether the list names a tool. An entry that is not the name of a
// built-in or host tool is read like a profile's tool list, so "shell" and "server/tool" work too.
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

// narrowed returns a filter that passes the tools which offer passes, available names and excluded does not name. A nil
// available allows every tool.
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
