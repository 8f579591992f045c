package repoconfig

import (
	"fmt"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/lazyregexp"
	"github.com/handoff/handoff/internal/plainjson"
)

var notInVariableName = lazyregexp.New(`\W+`)

// ConvertMCP converts any format that [ParseMCP] reads to Copilot's repository JSON. The notes say which secrets to
// add. If problems includes an error, canonical is nil.
func ConvertMCP(data []byte) (canonical []byte, notes []string, problems []Diagnostic) {
	f := newMCPFile(&report{file: "MCP configuration", diagnostics: &problems})
	var servers []MCPServer
	if text, p := decodeText(data, maxFileSize); p != nil || hasText(text) {
		servers = f.parse(text, p)
	}
	for i, server := range servers {
		servers[i] = server.replaceReferences(func(r reference, _ location) string {
			converted, note := f.convertReference(r)
			if note != "" && !slices.Contains(notes, note) {
				notes = append(notes, note)
			}
			return converted
		})
	}
	f.eachReference(servers, Error, unsupportedProblem)
	f.checkPrefixes(servers, Error)
	if f.failed() {
		return nil, notes, problems
	}
	return canonicalMCP(servers), notes, problems
}

// convertReference rewrites a reference in Copilot's syntax. The note, if any, says what a person must add.
func (f *mcpFile) convertReference(r reference) (converted, note string) {
	switch r.kind {
	case storedReference:
		if strings.HasPrefix(r.name, mcpPrefix) {
			return "${" + r.name + "}", ""
		}
	case workspaceReference:
		return "${workspaceFolder}", ""
	case inputReference, editorEnvReference:
		name := prefixed(r.name)
		fallback := f.inputDefaults[r.name]
		if r.kind == inputReference && fallback != "" && !strings.ContainsAny(fallback, "{}") {
			note = fmt.Sprintf("%s keeps its default. To change it, add the variable %s.", r.written, name)
			return "${" + name + ":-" + fallback + "}", note
		}
		return "${" + name + "}", fmt.Sprintf("Add the secret %s, which takes the place of %s.", name, r.written)
	}
	return r.written, ""
}

// prefixed turns a name into that of a COPILOT_MCP_ variable.
func prefixed(name string) string {
	return mcpPrefix + strings.TrimPrefix(strings.ToUpper(notInVariableName.ReplaceAllString(name, "_")), mcpPrefix)
}

func canonicalMCP(servers []MCPServer) []byte {
	type entry struct {
		Type    string            `json:"type"`
		Command string            `json:"command,omitempty"`
		Args    []string          `json:"args,omitzero"`
		Cwd     string            `json:"cwd,omitempty"`
		URL     string            `json:"url,omitempty"`
		Headers map[string]string `json:"headers,omitempty"`
		Env     map[string]string `json:"env,omitempty"`
		Tools   []string          `json:"tools"`
		Timeout int64             `json:"timeout,omitempty"`
	}
	entries := map[string]entry{}
	for _, s := range servers {
		if s.Tools == nil {
			s.Tools = []string{"*"}
		}
		if s.Type == "local" && s.Args == nil {
			s.Args = []string{}
		}
		entries[s.Name] = entry{
			Type: s.Type, Command: s.Command, Args: s.Args, Cwd: s.Cwd, URL: s.URL,
			Headers: s.Headers, Env: s.Env, Tools: s.Tools, Timeout: s.Timeout.Milliseconds(),
		}
	}
	encoded, _ := plainjson.MarshalIndent(map[string]any{"mcpServers": entries}) // Strings and numbers always encode.
	return append(encoded, '\n')
}
