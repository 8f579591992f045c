package tool

import (
	"encoding/json"
	"slices"
)

// Definition describes a tool to the model.
type Definition struct {
	Name        string
	Description string
	// Schema is the JSON Schema of the arguments, which are an object.
	Schema json.RawMessage
	// ReadOnly tools leave the work tree as it is, so they may run side by side.
	ReadOnly bool
	// EditsFiles marks a tool whose purpose is to change files. A planner may not use it.
	EditsFiles bool
}

// Definitions returns the tools that Local runs, always in the same order.
func Definitions() []Definition {
	definitions := make([]Definition, len(builtins))
	for i, b := range builtins {
		definitions[i] = b.Definition
	}
	return definitions
}

// The names of the tools that callers treat specially.
const (
	// Bash is the one tool whose processes can go on changing files after its call.
	Bash       = "bash"
	ApplyPatch = "apply_patch"
	WebFetch   = "web_fetch"
)

// EditsFiles reports whether a name is that of a built-in tool whose purpose is to change files.
func EditsFiles(name string) bool {
	return slices.ContainsFunc(builtins, func(b builtin) bool { return b.Name == name && b.EditsFiles })
}

type builtin struct {
	Definition
	run func(*Local, invocation) (string, error)
}

// builtins are sent with every model request, so keep the descriptions short. The argument names are those of
// Copilot's tools.
var builtins = []builtin{
	{Definition{
		Name:        "view",
		Description: "Show a text file with line numbers, a page at a time, an image or a directory.",
		ReadOnly:    true,
		Schema: json.RawMessage(`{"type":"object","required":["path"],"properties":{
			"path":{"type":"string"},
			"view_range":{"type":"array","items":{"type":"integer"},
				"description":"[first, last] line, from 1; -1 is the end"},
			"forceReadLargeFiles":{"type":"boolean","description":"Larger page and longer lines"}}}`),
	}, (*Local).view},
	{Definition{
		Name:        "create",
		EditsFiles:  true,
		Description: "Create a file and its directories, or replace one that you have viewed whole.",
		Schema: json.RawMessage(`{"type":"object","required":["path","file_text"],"properties":{
			"path":{"type":"string"},
			"file_text":{"type":"string"}}}`),
	}, (*Local).create},
	{Definition{
		Name:       "edit",
		EditsFiles: true,
		Description: "Replace old_str in a file with new_str. Copy old_str exactly, without line numbers, " +
			"with enough context to be unique.",
		Schema: json.RawMessage(`{"type":"object","required":["path","old_str","new_str"],"properties":{
			"path":{"type":"string"},
			"old_str":{"type":"string"},
			"new_str":{"type":"string"},
			"replace_all":{"type":"boolean"}}}`),
	}, (*Local).edit},
	{Definition{
		Name:       ApplyPatch,
		EditsFiles: true,
		Description: "Change files with a patch, all or nothing:\n*** Begin Patch\n*** Update File: path\n" +
			"*** Move to: optional new path\n@@ optional earlier line\n context\n-old\n+new\n" +
			"*** Add File: path\n+line\n*** Delete File: path\n*** End Patch",
		Schema: json.RawMessage(`{"type":"object","required":["input"],"properties":{"input":{"type":"string"}}}`),
	}, (*Local).applyPatch},
	{Definition{
		Name:        "grep",
		Description: "Search file contents with a ripgrep regular expression. Skips files that git ignores.",
		ReadOnly:    true,
		Schema: json.RawMessage(`{"type":"object","required":["pattern"],"properties":{
			"pattern":{"type":"string"},
			"paths":{"type":"array","items":{"type":"string"},"description":"Default: ."},
			"output_mode":{"type":"string","enum":["content","files_with_matches","count"],
				"description":"Default: content"},
			"glob":{"type":"string","description":"Only files like *.{ts,tsx}"},
			"type":{"type":"string","description":"Only a ripgrep file type like go or py"},
			"-i":{"type":"boolean","description":"Ignore case"},
			"-A":{"type":"integer","description":"Lines after"},
			"-B":{"type":"integer","description":"Lines before"},
			"-C":{"type":"integer","description":"Lines around"},
			"multiline":{"type":"boolean"},
			"head_limit":{"type":"integer","description":"Most lines; default 200"}}}`),
	}, (*Local).grep},
	{Definition{
		Name: "glob",
		Description: "List files that match a pattern like src/**/*.{js,ts}. One without a slash matches names at " +
			"any depth. Skips files that git ignores.",
		ReadOnly: true,
		Schema: json.RawMessage(`{"type":"object","required":["pattern"],"properties":{
			"pattern":{"type":"string"},
			"paths":{"type":"array","items":{"type":"string"},"description":"Directories; default: ."}}}`),
	}, (*Local).glob},
	{Definition{
		Name: Bash,
		Description: "Run a command in a new shell in the working directory: cd and variables do not carry over, " +
			"and there is no stdin. Long output is shortened and saved to a file, so do not pipe to head " +
			"or tail, which hides the exit code. A command that outlasts initial_wait keeps running, and " +
			"you get its shellId.",
		Schema: json.RawMessage(`{"type":"object","required":["command"],"properties":{
			"command":{"type":"string"},
			"description":{"type":"string","description":"A few words for people watching"},
			"mode":{"type":"string","enum":["sync","async"],"description":"async returns at once: for servers"},
			"initial_wait":{"type":"number","description":"Seconds; default 60, at most 600"}}}`),
	}, (*Local).bash},
	{Definition{
		Name:        "read_bash",
		Description: "Wait up to delay seconds for a running command to end, and return its new output.",
		Schema: json.RawMessage(`{"type":"object","required":["shellId","delay"],"properties":{
			"shellId":{"type":"string"},
			"delay":{"type":"number"}}}`),
	}, (*Local).readBash},
	{Definition{
		Name:        "stop_bash",
		Description: "End a command and its processes.",
		Schema: json.RawMessage(`{"type":"object","required":["shellId"],"properties":{
			"shellId":{"type":"string"}}}`),
	}, (*Local).stopBash},
	{Definition{
		Name:        "list_bash",
		Description: "List the commands that were left running.",
		ReadOnly:    true,
		Schema:      json.RawMessage(`{"type":"object","properties":{}}`),
	}, (*Local).listBash},
	{Definition{
		Name:        WebFetch,
		Description: "Get a web page as text.",
		ReadOnly:    true,
		Schema: json.RawMessage(`{"type":"object","required":["url"],"properties":{
			"url":{"type":"string"},
			"start_index":{"type":"integer"}}}`),
	}, (*Local).webFetch},
}
