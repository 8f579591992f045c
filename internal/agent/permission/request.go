package permission

import (
	"cmp"
	"encoding/json"
	"path/filepath"
	"slices"
)

// Request is one tool call.
type Request struct {
	Tool      string
	Arguments json.RawMessage
	// Server and ServerTool name a tool of an MCP server.
	Server, ServerTool string
}

// kind is empty for the tools that need no permission. A tool that is not known here needs one.
func (r Request) kind() string {
	if r.Server != "" {
		return MCP
	}
	switch r.Tool {
	case "bash":
		return Shell
	case "view", "grep", "glob":
		return Read
	case "create", "edit":
		return Write
	case "read_bash", "stop_bash", "list_bash", "task", "skill", "ask_user", "task_complete", "load_tools", "create_pull_request":
		return ""
	}
	return MCP
}

func (p *Policy) analyze(r Request) (needs []need, accesses []access) {
	switch kind := r.kind(); kind {
	case Shell:
		args := decode[struct{ Command string }](r.Arguments)
		return p.scanCommand(args.Command)
	case Read, Write:
		for _, path := range Paths(r.Tool, r.Arguments) {
			// The file tools drop ".." before they follow links, unlike the kernel.
			accesses = append(accesses, access{kind: kind, name: path, path: filepath.Clean(under(p.Root, path)), certain: true})
		}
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
		free: p.AllowAllTools, suggest: allowToolFlag(name),
	}
}

// Paths returns the paths that a file tool's call names, as written. A search that names none has ".".
func Paths(tool string, arguments json.RawMessage) []string {
	switch tool {
	case "view", "create", "edit":
		if args := decode[struct{ Path string }](arguments); args.Path != "" {
			return []string{args.Path}
		}
	case "grep", "glob":
		args := decode[struct{ Paths, Path oneOrMany }](arguments)
		if paths := slices.Concat(args.Paths.list, args.Path.list); len(paths) > 0 {
			return paths
		}
		return []string{"."}
	}
	return nil
}

// decode reads arguments as the tools do, into a struct. What does not fit is for the tool to refuse.
func decode[T any](arguments json.RawMessage) (args T) {
	_ = json.Unmarshal(arguments, &args)
	return args
}

type oneOrMany struct{ list []string }

func (o *oneOrMany) UnmarshalJSON(data []byte) error {
	if data[0] == '[' {
		return json.Unmarshal(data, &o.list)
	}
	if one := decode[string](data); one != "" {
		o.list = []string{one}
	}
	return nil
}
