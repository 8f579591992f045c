package settings

import (
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/policy"
	"github.com/handoff/handoff/internal/repoconfig"
)

const mcpPrefix = "COPILOT_MCP_"

// GitHubTokenName names the secret for a remote server that replaces the built-in GitHub one.
const GitHubTokenName = mcpPrefix + "GITHUB_PERSONAL_ACCESS_TOKEN"

// OnlyForMCP reports whether a value of this name reaches MCP configuration and nothing else. Any other reaches the shell.
func OnlyForMCP(name string) bool { return strings.HasPrefix(name, mcpPrefix) }

// MCPLookup finds the values that MCP configuration may refer to.
func MCPLookup(values []Value) repoconfig.Lookup {
	return func(name string) (value string, secret, found bool) {
		at := slices.IndexFunc(values,
			func(v Value) bool { return OnlyForMCP(v.Name) && strings.EqualFold(v.Name, name) })
		if at < 0 {
			return "", false, false
		}
		return values[at].Value, values[at].Secret, true
	}
}

// PolicySubject returns a server as policy judges it.
func PolicySubject(expanded repoconfig.Expansion, builtIn bool) policy.Server {
	server := expanded.Server
	subject := policy.Server{Name: server.Name, URL: server.URL, BuiltIn: builtIn, Unresolved: expanded.Unresolved}
	if server.Command != "" {
		subject.Command = append([]string{server.Command}, server.Args...)
	}
	return subject
}
