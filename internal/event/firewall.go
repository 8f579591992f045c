package event

// FirewallBlocked is a request that the firewall refused.
type FirewallBlocked struct {
	// Address is the host and the port.
	Address string `json:"address"`
	Reason  string `json:"reason"`
	// Source names who tried, and Command is what it ran, if that is known.
	Source  string `json:"source"`
	Command string `json:"command,omitempty"`
	// Rule would allow the request. It is empty if none that reaches only public addresses would.
	Rule string `json:"rule,omitempty"`
}

// HostsReached sums up the requests of setup steps or of MCP servers.
type HostsReached struct {
	Source string `json:"source"`
	// Requests counts them by host and port, and Others counts those to hosts that did not fit.
	Requests map[string]int `json:"requests"`
	Others   int            `json:"others,omitempty"`
}

func (FirewallBlocked) EventType() string { return "task.firewall_blocked" }
func (HostsReached) EventType() string    { return "task.hosts_reached" }
