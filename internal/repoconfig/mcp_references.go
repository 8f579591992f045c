package repoconfig

import (
	"fmt"
	"slices"
	"strings"
)

// eachReference calls check for every reference and reports the message that it returns, unless that is empty. A
// reference that is repeated in one field of a server is reported once.
func (f *mcpFile) eachReference(
	servers []MCPServer, severity Severity, check func(MCPServer, reference, location) (message, fix string),
) {
	for _, server := range servers {
		reported := map[string]bool{}
		server.replaceReferences(func(r reference, at location) string {
			if message, fix := check(server, r, at); message != "" && !reported[at.field+r.written] {
				reported[at.field+r.written] = true
				f.reportServer(server.Name, severity,
					fmt.Sprintf("%s refers to %s, %s", at.field, quoted(r.written), message), fix)
			}
			return r.written
		})
	}
}

// checkReferences warns of references that can never have a value.
func (f *mcpFile) checkReferences(servers []MCPServer) {
	f.eachReference(servers, Warning, unsupportedProblem)
}

func unsupportedProblem(_ MCPServer, r reference, _ location) (message, fix string) {
	switch r.kind {
	case inputReference:
		fix = fmt.Sprintf("Write ${%s}, and add a secret of that name.", prefixed(r.name))
		return "which only an editor can ask for", fix
	case unsupportedReference:
		if slices.Contains(editorVariables, r.name) {
			return "which only an editor knows",
				"Write the value itself. For a path in the repository, start with ${workspaceFolder}."
		}
		return "which has no value here", "Write ${" + mcpPrefix + "NAME}, or ${workspaceFolder}."
	}
	return "", ""
}

// checkPrefixes reports references to names without the COPILOT_MCP_ prefix, which a task never passes to a server.
func (f *mcpFile) checkPrefixes(servers []MCPServer, severity Severity) {
	f.eachReference(servers, severity, func(s MCPServer, r reference, at location) (message, fix string) {
		isVariable := r.kind == shellReference || r.kind == storedReference || r.kind == editorEnvReference
		if !isVariable || strings.HasPrefix(r.name, mcpPrefix) || s.isOwn(r, at) {
			return "", ""
		}
		return "but a task gives a server only names that start with " + mcpPrefix,
			fmt.Sprintf("Write ${%s}, and add a secret or variable of that name.", prefixed(r.name))
	})
}
