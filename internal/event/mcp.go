package event

// MCPServersLoaded lists each MCP server's tools, or why the server is unavailable. It is shown as the step
// "Start MCP Servers".
type MCPServersLoaded struct {
	Servers []MCPServer `json:"servers"`
	// OnDemand means that the agent asked for a server that had been deferred.
	OnDemand bool `json:"onDemand,omitempty"`
}

// MCPServer is the status of one server when an agent started or loaded it.
type MCPServer struct {
	Name   string   `json:"name"`
	Status string   `json:"status"`
	Tools  []string `json:"tools,omitempty"`
	Error  string   `json:"error,omitempty"`
}

// The states of an MCP server.
const (
	MCPConnected = "connected"
	// MCPDeferred servers start when the agent first wants them.
	MCPDeferred = "deferred"
	MCPFailed   = "failed"
	// MCPBlocked servers were kept from starting by policy.
	MCPBlocked = "blocked"
)

func (MCPServersLoaded) EventType() string { return "session.mcp_servers_loaded" }
