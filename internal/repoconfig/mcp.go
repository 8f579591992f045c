package repoconfig

import (
	"slices"
	"strings"
	"time"
)

// MCPServer is one server's settings, with references as written until [MCPServer.Expand].
type MCPServer struct {
	Name    string
	Type    string // "local", "http" or "sse"
	Command string
	Args    []string
	Env     map[string]string
	Cwd     string
	URL     string
	Headers map[string]string
	Tools   []string      // Nil offers all, and an empty list none.
	Timeout time.Duration // Of one call. Zero leaves the default.
	File    string        // Where it came from.
	Literal bool          // A $ in it is no reference.
}

// Offers reports whether a tool passes the server's own list.
func (s MCPServer) Offers(tool string) bool {
	return s.Tools == nil || slices.Contains(s.Tools, "*") || slices.Contains(s.Tools, tool)
}

// mcpNames returns the names that a server goes by: GitHub's has one in profiles and another in settings.
func mcpNames(server string) []string {
	if github := []string{"github", "github-mcp-server"}; containsFold(github, server) {
		return github
	}
	return []string{server}
}

// SameMCPServer reports whether two names mean one server.
func SameMCPServer(a, b string) bool { return mcpNames(a)[0] == mcpNames(b)[0] }

// MergeMCP joins layers of servers, sorted by name. A later server replaces an earlier one of its name whole.
func MergeMCP(layers ...[]MCPServer) []MCPServer {
	var merged []MCPServer
	for _, server := range slices.Concat(layers...) {
		merged = slices.DeleteFunc(merged,
			func(earlier MCPServer) bool { return SameMCPServer(earlier.Name, server.Name) })
		merged = append(merged, server)
	}
	slices.SortFunc(merged, func(a, b MCPServer) int { return strings.Compare(a.Name, b.Name) })
	return merged
}
