package repoconfig

import (
	"fmt"
	"slices"
	"strings"
)

// eachReference reports what judge finds, once for each server, field and reference. An empty message is no problem.
func (f *mcpFile) eachReference(
	servers []MCPServer, severity Severity, judge func(MCPServer, reference, place) (message, fix string),
) {
	for _, server := range servers {
		reported := map[string]bool{}
		server.replaceReferences(func(r reference, at place) string {
			if message, fix := judge(server, r, at); message != "" && !reported[at.field+r.written] {
				reported[at.field+r.written] = true
				f.about(server.Name, severity, fmt.Sprintf("%s refers to %s, %s", at.field, quoted(r.written), message),
					fix)
			}
			return r.written
		})
	}
}

// checkReferences warns of references that can never have a value.
func (f *mcpFile) checkReferences(servers []MCPServer) {
	f.eachReference(servers, Warning, unsupportedProblem)
}

func unsupportedProblem(_ MCPServer, r reference, _ place) (message, fix string) {
	switch r.kind {
	case inputReference:
		return "which only an editor can ask for", fmt.Sprintf("Write ${%s}, and add a secret of that name.",
			prefixed(r.name))
	case unsupportedReference:
		if slices.Contains(editorVariables, r.name) {
			return "which only an editor knows", "Write the value itself. For a path in the repository, start with ${workspaceFolder}."
		}
		return "which has no value here", "Write ${" + mcpPrefix + "NAME}, or ${workspaceFolder}."
	}
	return "", ""
}

// checkPrefixes finds references to names that a task never gives to a server.
func (f *mcpFile) checkPrefixes(servers []MCPServer, severity Severity) {
	f.eachReference(servers, severity, func(s MCPServer, r reference, at place) (message, fix string) {
		isVariable := r.kind == shellReference || r.kind == storedReference || r.kind == editorEnvReference
		if !isVariable || strings.HasPrefix(r.name, mcpPrefix) || s.isOwn(r, at) {
			return "", ""
		}
		return "but a task gives a server only names that start with " + mcpPrefix,
			fmt.Sprintf("Write ${%s}, and add a secret or variable of that name.", prefixed(r.name))
	})
}
