package repoconfig

import (
	"slices"
	"strings"
)

// ToolFilter says which tools an agent has. The zero value allows everything.
type ToolFilter struct {
	limited         bool
	allowed, denied selection
}

// selection is the set of tools that a list of names selects.
type selection struct {
	everything bool
	builtin    toolSet
	mcp        []string // server/tool or server/*
	// bare holds names that are not built-in. Each may turn out to be an MCP server or one of its tools.
	bare []string
}

// ParseTools resolves a profile's tool names. Nil allows all tools and an empty list none.
// An unknown name gives no built-in tool, but still selects an MCP server or tool of that name.
func ParseTools(names []string) (f ToolFilter, unknown []string) {
	return parseTools(names, nil)
}

func parseTools(names []string, servers map[string]any) (ToolFilter, []string) {
	allowed, unknown := selectTools(names, servers)
	if names == nil || allowed.everything {
		return ToolFilter{}, unknown
	}
	return ToolFilter{limited: true, allowed: allowed}, unknown
}

func selectTools(names []string, servers map[string]any) (s selection, unknown []string) {
	for _, name := range names {
		if !s.add(strings.TrimSpace(name), servers) {
			unknown = append(unknown, name)
		}
	}
	slices.Sort(s.mcp)
	s.mcp = slices.Compact(s.mcp)
	return s, unknown
}

// add adds the tools that a name selects, and reports whether the name was recognised.
func (s *selection) add(name string, servers map[string]any) (known bool) {
	name = strings.TrimSuffix(name, "(*)")
	if tools, known := builtinTools(name); known {
		s.builtin |= tools
		return true
	}
	if rest, isClaude := strings.CutPrefix(name, "mcp__"); isClaude {
		server, tool, hasTool := strings.Cut(rest, "__")
		if !hasTool {
			tool = "*"
		}
		name = server + "/" + tool
	}
	_, declared := servers[name]
	group, _, hasSlash := strings.Cut(name, "/")
	_, isEditors := editorGroups[strings.ToLower(group)]
	switch {
	case name == "*":
		s.everything = true
	case declared || SameMCPServer(name, "github") || name == "playwright":
		s.mcp = append(s.mcp, name+"/*")
	case strings.ContainsAny(strings.TrimSuffix(name, "/*"), "(*"), isEditors && servers[group] == nil:
		return false
	case hasSlash:
		s.mcp = append(s.mcp, name)
	default:
		s.bare = append(s.bare, name)
		return false
	}
	return true
}

func (s selection) has(runtimeName string) bool {
	i := slices.Index(runtimeNames, runtimeName)
	return s.everything || i >= 0 && s.builtin&(1<<i) != 0
}

func (s selection) hasMCP(server, tool string) bool {
	return s.everything || slices.ContainsFunc(mcpNames(server), func(server string) bool {
		return containsFold(s.mcp, server+"/*", server+"/"+tool) ||
			containsFold(s.bare, server, tool, server+"-"+tool, "mcp_"+server+"_"+tool)
	})
}

// mayHaveMCP reports whether the selection could include a tool of the server. Any bare name could, because a server's
// tools are known only once it runs.
func (s selection) mayHaveMCP(server string) bool {
	return s.everything || len(s.bare) > 0 || slices.ContainsFunc(s.mcp, func(entry string) bool {
		return containsFold(mcpNames(server), entry[:strings.LastIndexByte(entry, '/')])
	})
}

func containsFold(list []string, candidates ...string) bool {
	return slices.ContainsFunc(list, func(entry string) bool {
		return slices.ContainsFunc(candidates, func(c string) bool { return strings.EqualFold(c, entry) })
	})
}

// Allows reports whether the agent has a built-in tool.
func (f ToolFilter) Allows(runtimeName string) bool {
	return (!f.limited || f.allowed.has(runtimeName)) && !f.denied.has(runtimeName)
}

// AllowsMCP reports whether the agent has a tool of an MCP server.
func (f ToolFilter) AllowsMCP(server, tool string) bool {
	return (!f.limited || f.allowed.hasMCP(server, tool)) && !f.denied.hasMCP(server, tool)
}

// MayUseMCP reports whether the filter could allow any tool of a server. If not, the server need not be started.
func (f ToolFilter) MayUseMCP(server string) bool {
	return (!f.limited || f.allowed.mayHaveMCP(server)) && !f.denied.hasMCP(server, "*")
}

// All reports whether nothing is filtered out.
func (f ToolFilter) All() bool {
	return !f.limited && !f.denied.everything && f.denied.builtin == 0 && len(f.denied.mcp) == 0
}

// Names returns the built-in tools allowed, then the server/tool entries. It is never nil.
func (f ToolFilter) Names() []string {
	names := slices.DeleteFunc(slices.Clone(runtimeNames), func(name string) bool { return !f.Allows(name) })
	for _, entry := range f.allowed.mcp {
		// A server's name may hold slashes; a tool's does not.
		if slash := strings.LastIndexByte(entry, '/'); f.AllowsMCP(entry[:slash], entry[slash+1:]) {
			names = append(names, entry)
		}
	}
	return names
}
