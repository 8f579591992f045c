package permission

import (
	"cmp"
	"encoding/json"

	"github.com/handoff/handoff/internal/agent/tool"
)

// Request is one tool call.
type Request struct {
	Tool      string
	Arguments json.RawMessage
	// Server and ServerTool name a tool of an MCP server.
	Server, ServerTool string
}

// kind returns the kind of permission that the call needs, or "" if it needs none. An unknown tool is
// treated as an MCP tool.
func (r Request) kind() string {
	if r.Server != "" {
		return MCP
	}
	switch r.Tool {
	case "bash":
		return Shell
	case "view", "grep", "glob":
		return Read
	case "create", "edit", tool.ApplyPatch:
		return Write
	case tool.WebFetch:
		return URL
	case "read_bash", "stop_bash", "list_bash", "task", "skill", "ask_user", "task_complete", "load_tools",
		"create_pull_request", "store_memory", "reply_to_thread":
		return ""
	}
	return MCP
}

// analyze breaks a call into its needs and the paths that it accesses.
func (p *Policy) analyze(r Request) (needs []need, accesses []access) {
	switch kind := r.kind(); kind {
	case Shell:
		var args struct{ Command string }
		_ = json.Unmarshal(r.Arguments, &args) // The tool itself refuses invalid arguments.
		return p.scanCommand(args.Command)
	case Read, Write:
		for _, path := range tool.Paths(r.Tool, r.Arguments) {
			// The file tools drop ".." before they follow links, unlike the kernel.
			accesses = append(accesses,
				access{kind: kind, name: path, path: tool.Absolute(p.Root, path), certain: true})
		}
	case URL:
		s := scan{policy: p}
		s.needURL(tool.FetchedURL(r.Arguments), true)
		return s.needs, nil
	case MCP:
		needs = append(needs, p.serverNeed(r))
	}
	return needs, accesses
}

func (p *Policy) serverNeed(r Request) need {
	server := cmp.Or(r.Server, r.Tool)
	matches := func(rule Pattern) bool {
		return rule.kind == MCP && rule.server == server && (rule.tool == "" || rule.tool == r.ServerTool)
	}
	name := server
	if r.ServerTool != "" {
		name += "(" + r.ServerTool + ")"
	}
	return need{
		kind: MCP, action: "calling " + quoted(name), restrictedBy: matches, admittedBy: matches,
		preapproved: p.AllowAllTools, suggest: allowToolFlag(name),
	}
}
