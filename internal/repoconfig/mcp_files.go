package repoconfig

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
)

const (
	maxMCPServers = 100
	fixMCPShape   = `Write {"mcpServers": {"NAME": {"command": "...", "args": []}}}.`
)

// ParseMCP reads Copilot's repository JSON, .mcp.json or .vscode/mcp.json. The servers are sorted
// by name. A bad one is reported and left out.
func ParseMCP(file string, data []byte) (servers []MCPServer, diagnostics []Diagnostic) {
	f := newMCPFile(&report{file: file, diagnostics: &diagnostics})
	servers = f.parse(decodeText(data, maxFileSize))
	f.checkReferences(servers)
	return servers, diagnostics
}

// ParseMCPMap is [ParseMCP] for servers that are already decoded, by name.
func ParseMCPMap(file string, servers map[string]any) (parsed []MCPServer, diagnostics []Diagnostic) {
	f := newMCPFile(&report{file: file, diagnostics: &diagnostics})
	parsed = f.servers(servers)
	f.checkReferences(parsed)
	return parsed, diagnostics
}

// LoadMCP is [ParseMCP] for a file in a repository, which need not exist.
func LoadMCP(fsys fs.FS, name string) (servers []MCPServer, diagnostics []Diagnostic) {
	r := &reader{fsys: fsys, diagnostics: &diagnostics}
	if r.has(name) {
		f := newMCPFile(r.report(name))
		servers = f.parse(r.text(name))
		f.checkReferences(servers)
	}
	return servers, diagnostics
}

func (c *Config) loadMCP(fsys fs.FS, opts Options) {
	if !opts.Local {
		return
	}
	for _, dir := range opts.folders() {
		for _, name := range []string{".github/mcp.json", ".mcp.json"} {
			servers, diagnostics := LoadMCP(fsys, path.Join(dir, name))
			c.MCPServers = MergeMCP(c.MCPServers, servers)
			c.Diagnostics = append(c.Diagnostics, diagnostics...)
		}
	}
}

// mcpServers reads a profile's servers. Their errors go to a separate report, so that a bad server does not stop the
// profile from loading.
func (d *document) mcpServers(declared map[string]any) []MCPServer {
	f := newMCPFile(&report{file: d.file, diagnostics: d.diagnostics})
	start := d.line("mcp-servers") - d.headerLine
	for name := range declared {
		declares := func(line string) bool {
			return strings.HasPrefix(strings.TrimLeft(line, ` "'`), name) &&
				strings.HasSuffix(strings.TrimSpace(line), ":")
		}
		f.lines[name] = d.headerLine + start + max(0, slices.IndexFunc(d.header[start:], declares))
	}
	servers := f.servers(declared)
	f.checkReferences(servers)
	f.checkPrefixes(servers, Warning)
	return servers
}

// mcpFile parses one source of servers: a file, a profile or a setting.
type mcpFile struct {
	*report
	lines         map[string]int    // The line on which each server starts.
	inputDefaults map[string]string // The defaults of VS Code's inputs, by ID.
}

func newMCPFile(r *report) *mcpFile {
	return &mcpFile{report: r, lines: map[string]int{}, inputDefaults: map[string]string{}}
}

func (f *mcpFile) reportServer(server string, severity Severity, message, fix string) {
	f.add(severity, problem{f.lines[server], "MCP server " + quoted(server) + ": " + message, fix})
}

func (f *mcpFile) parse(text string, unreadable *problem) []MCPServer {
	root, source, p := parseJSON(text)
	switch {
	case unreadable != nil:
		p = unreadable
	case p == nil && root.Value.Kind() != '{':
		p = &problem{1, "is not a JSON object", fixMCPShape}
	}
	if p != nil {
		f.add(Error, *p)
		return nil
	}
	declared := map[string]any{}
	for _, m := range f.serverMembers(root, source) {
		f.lines[m.key] = lineAt(source, m.offset)
		if _, repeated := declared[m.key]; repeated {
			f.reportServer(m.key, Error, "is defined twice, and the first is used", "Remove one.")
			continue
		}
		declared[m.key] = decoded(m.value)
	}
	return f.servers(declared)
}

// serverMembers returns the members of "mcpServers" or "servers". If the file has neither, it returns the top-level
// members.
func (f *mcpFile) serverMembers(root hujson.Value, source string) []member {
	var wrapped, bare []member
	hasWrapper := false
	for _, m := range members(root) {
		switch key, kind := letters(m.key), m.value.Value.Kind(); {
		case key == "mcpservers", key == "servers":
			hasWrapper = true
			if kind != '{' && kind != 'n' {
				f.fail(lineAt(source, m.offset), m.key+" is not an object", fixMCPShape)
			}
			wrapped = append(wrapped, members(m.value)...)
		case key == "inputs" && kind == '[':
			f.readInputs(m.value)
		case key != "schema":
			bare = append(bare, m)
		}
	}
	if !hasWrapper {
		return bare
	}
	for _, m := range bare {
		if m.value.Find("/command") != nil || m.value.Find("/url") != nil {
			f.lines[m.key] = lineAt(source, m.offset)
			f.reportServer(m.key, Error, "is outside the object that holds the servers", "Check the braces above it.")
		} else {
			f.warn(lineAt(source, m.offset), "the unknown key "+quoted(m.key)+" is ignored", "Check its spelling.")
		}
	}
	return wrapped
}

func (f *mcpFile) readInputs(list hujson.Value) {
	inputs, _ := elements(list)
	for _, element := range inputs {
		input, _ := decoded(element).(map[string]any)
		id, _ := input["id"].(string)
		if value, isText := input["default"].(string); isText && input["password"] != true {
			f.inputDefaults[id] = value
		}
	}
}

// decoded decodes a value and keeps its numbers as written, since they may become a command's arguments.
func decoded(standard hujson.Value) (value any) {
	decoder := json.NewDecoder(bytes.NewReader(standard.Pack()))
	decoder.UseNumber()
	_ = decoder.Decode(&value) // The value has been parsed before, so this cannot fail.
	return value
}

func (f *mcpFile) servers(declared map[string]any) []MCPServer {
	var servers []MCPServer
	for _, name := range slices.Sorted(maps.Keys(declared)) {
		if len(servers) == maxMCPServers {
			f.reportServer(name, Error,
				fmt.Sprintf("it and those after it are beyond the limit of %d servers", maxMCPServers), "Remove some.")
			break
		}
		if server, usable := f.server(name, declared[name]); usable {
			servers = append(servers, server)
		}
	}
	return servers
}
