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

// OnlyForMCP reports whether a secret or variable of this name is given only to MCP configuration. All others go into
// the environment of the agent's shell.
func OnlyForMCP(name string) bool { return strings.HasPrefix(name, mcpPrefix) }

// MCPLookup returns a function that finds the secrets and variables which MCP configuration may refer to.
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

// PolicySubject describes an MCP server in the form that the policy decides on.
func PolicySubject(expanded repoconfig.Expansion, builtIn bool) policy.Server {
	server := expanded.Server
	subject := policy.Server{Name: server.Name, URL: server.URL, BuiltIn: builtIn, Unresolved: expanded.Unresolved}
	if server.Command != "" {
		subject.Command = append([]string{server.Command}, server.Args...)
	}
	return subject
}
