package github

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
)

// CopilotSettings is what a repository has set for GitHub's own agent. MCPConfiguration is nil if there is none.
type CopilotSettings struct {
	MCPConfiguration     json.RawMessage `json:"mcp_configuration"`
	FirewallEnabled      bool            `json:"is_firewall_enabled"`
	RecommendedAllowlist bool            `json:"is_firewall_recommended_allowlist_enabled"`
	CustomAllowlist      []string        `json:"custom_allowlist"`
	EnabledTools         map[string]bool `json:"enabled_tools"`
}

// CopilotSettings reads a repository's Copilot settings. It returns false if GitHub does not show them to Handoff.
func (c *Client) CopilotSettings(ctx context.Context, repo string) (CopilotSettings, bool, error) {
	settings := CopilotSettings{FirewallEnabled: true, RecommendedAllowlist: true}
	offered, err := c.askAppThenMachineUser(repo, func(r repoClient) (bool, error) {
		return r.readIfOffered(ctx, "/copilot/cloud-agent/configuration", "the Copilot settings", &settings)
	})
	if !offered {
		return CopilotSettings{}, false, err
	}
	if string(settings.MCPConfiguration) == "null" {
		settings.MCPConfiguration = nil
	}
	return settings, true, nil
}

const (
	copilotLogin    = "copilot-swe-agent"
	assignableQuery = `query($owner: String!, $name: String!) { repository(owner: $owner, name: $name) {
		suggestedActors(capabilities: [CAN_BE_ASSIGNED], first: 100) { nodes { login } } } }`
)

// CopilotIsAssignable reports whether GitHub offers its own agent as an assignee in repo.
func (c *Client) CopilotIsAssignable(ctx context.Context, repo string) (bool, error) {
	return c.askAppThenMachineUser(repo, func(r repoClient) (bool, error) { return r.offersCopilot(ctx) })
}

// askAppThenMachineUser calls ask as usual and, if the App's answer is no, again as the machine user. GitHub may show a
// user more of Copilot than an App: it documents assigning Copilot only for users, and names no permission with which
// an App could ask for Copilot's settings.
func (c *Client) askAppThenMachineUser(repo string, ask func(repoClient) (bool, error)) (bool, error) {
	r, err := c.forRepo(repo)
	if err != nil {
		return false, err
	}
	yes, err := ask(r)
	if yes || err != nil || c.app == nil || !c.hasMachineUser() {
		return yes, err
	}
	r.api = c.api
	return ask(r)
}

// offersCopilot asks GraphQL whether Copilot is among the repository's suggested assignees.
func (r repoClient) offersCopilot(ctx context.Context) (bool, error) {
	type actor struct{ Login string }
	var data struct {
		Repository struct{ SuggestedActors struct{ Nodes []actor } }
	}
	err := r.graphQL(ctx, assignableQuery, map[string]string{"owner": r.owner, "name": r.name}, &data)
	err = r.classify(err, "listing who can be assigned in %s", r)
	// A refusal is no fault here. An older server, for example, does not know the field that was asked for.
	if err != nil && !IsUnavailable(err) && !errors.Is(err, errQueryRefused) {
		return false, err
	}
	return slices.Contains(data.Repository.SuggestedActors.Nodes, actor{copilotLogin}), nil
}

// CanSeeCopilot reports whether a "no" from CopilotIsAssignable can be believed. GitHub never shows its agent to an
// App.
func (c *Client) CanSeeCopilot() bool { return c.hasMachineUser() }

// IsCopilot reports whether the user is GitHub's own agent.
func (u User) IsCopilot() bool { return u.Login == "Copilot" || u.Login == copilotLogin+"[bot]" }
