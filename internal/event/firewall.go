package event

// FirewallBlocked is a request that the firewall refused.
type FirewallBlocked struct {
	// Address is the host and the port.
	Address string `json:"address"`
	Reason  string `json:"reason"`
	// Source says what made the request. Command is the command that was running, if known.
	Source  string `json:"source"`
	Command string `json:"command,omitempty"`
	// Rule is an allowlist rule that would let the request through. It is empty if no rule limited to
	// public addresses would.
	Rule string `json:"rule,omitempty"`
	// PrivateRule is set instead for a private address. It lets the request through if an instance admin adds it.
	PrivateRule string `json:"private_rule,omitempty"`
}

// HostsReached sums up the requests of setup steps or of MCP servers.
type HostsReached struct {
	Source string `json:"source"`
	// Requests counts requests by host and port. Others counts the requests to further hosts once that map is full.
	Requests map[string]int `json:"requests"`
	Others   int            `json:"others,omitempty"`
}

func (FirewallBlocked) EventType() string { return "task.firewall_blocked" }
func (HostsReached) EventType() string    { return "task.hosts_reached" }
