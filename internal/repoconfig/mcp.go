package repoconfig

import (
	"slices"
	"strings"
	"time"
)

// MCPServer is one server's settings. References such as ${NAME} stay as written until [MCPServer.Expand].
type MCPServer struct {
	Name    string
	Type    string // "local", "http" or "sse"
	Command string
	Args    []string
	Env     map[string]string
	Cwd     string
	URL     string
	Headers map[string]string
	Tools   []string      // Nil offers all tools, and an empty list none.
	Timeout time.Duration // For one call. Zero means the default.
	File    string        // The file that defines the server.
	Literal bool          // A $ in the settings is plain text, not a reference.
}

// Offers reports whether the server's Tools list allows a tool.
func (s MCPServer) Offers(tool string) bool {
	return s.Tools == nil || slices.Contains(s.Tools, "*") || slices.Contains(s.Tools, tool)
}

// mcpNames returns all names of a server. GitHub's server has one name in profiles and another in settings.
func mcpNames(server string) []string {
	if github := []string{"github", "github-mcp-server"}; containsFold(github, server) {
		return github
	}
	return []string{server}
}

// SameMCPServer reports whether two names mean one server.
func SameMCPServer(a, b string) bool { return mcpNames(a)[0] == mcpNames(b)[0] }

// MergeMCP merges lists of servers, and sorts the result by name. A later server completely replaces an earlier one
// with the same name.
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
