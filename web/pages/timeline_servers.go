package pages

import (
	"fmt"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/event"
)

// serverStep is the step "Start MCP Servers".
type serverStep struct{ event.MCPServersLoaded }

// Missing reports whether any server failed or was blocked.
func (s serverStep) Missing() bool {
	return slices.ContainsFunc(s.Servers, func(server event.MCPServer) bool {
		return server.Status != event.MCPConnected && server.Status != event.MCPDeferred
	})
}

// Summary counts the servers in each state.
func (s serverStep) Summary() string {
	totals := map[string]int{}
	for _, server := range s.Servers {
		totals[server.Status]++
	}
	var parts []string
	for _, status := range []string{event.MCPConnected, event.MCPDeferred, event.MCPBlocked, event.MCPFailed} {
		if totals[status] > 0 {
			parts = append(parts,
				fmt.Sprint(totals[status], " ", strings.Replace(status, event.MCPDeferred, "on demand", 1)))
		}
	}
	return strings.Join(parts, ", ")
}
