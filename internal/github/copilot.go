package github

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"

	gh "github.com/google/go-github/v62/github"

	"github.com/handoff/handoff/internal/fault"
)

// CopilotSettings is what a repository has set for GitHub's own agent. MCPConfiguration is nil if there is none.
type CopilotSettings struct {
	MCPConfiguration     json.RawMessage `json:"mcp_configuration"`
	FirewallEnabled      bool            `json:"is_firewall_enabled"`
	RecommendedAllowlist bool            `json:"is_firewall_recommended_allowlist_enabled"`
	CustomAllowlist      []string        `json:"custom_allowlist"`
}

// CopilotSettings reads them, and returns false where GitHub does not offer them to us.
func (c *Client) CopilotSettings(ctx context.Context, repo string) (CopilotSettings, bool, error) {
	settings := CopilotSettings{FirewallEnabled: true, RecommendedAllowlist: true}
	offered, err := c.readIfOffered(ctx, repo, "/copilot/cloud-agent/configuration", "the Copilot settings", &settings)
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
// It offers it to people who have a licence, so the machine user is asked even where the App acts.
func (c *Client) CopilotIsAssignable(ctx context.Context, repo string) (bool, error) {
	r, err := c.in(repo)
	if err != nil {
		return false, err
	}
	offered, err := r.offersCopilot(ctx, r.api)
	if offered || err != nil || c.app == nil || !c.hasMachineUser() {
		return offered, err
	}
	return r.offersCopilot(ctx, c.api)
}

func (r repoClient) offersCopilot(ctx context.Context, api *gh.Client) (bool, error) {
	type actor struct{ Login string }
	var answer struct {
		Data struct {
			Repository struct{ SuggestedActors struct{ Nodes []actor } }
		}
		Errors []struct{ Type, Message string }
	}
	query := map[string]any{"query": assignableQuery, "variables": map[string]string{"owner": r.owner, "name": r.name}}
	_, err := call(ctx, api, http.MethodPost, graphQLURL(r.root), query, &answer)
	if err = r.classify(err, "listing who can be assigned in %s", r); err != nil && !unavailable(err) {
		return false, err
	}
	// Errors come with status 200. Any other, such as an older server's for the field, means no.
	for _, failure := range answer.Errors {
		if failure.Type == "RATE_LIMITED" || failure.Type == "RATE_LIMIT" {
			return false, fault.Limited(defaultLimitWait, "listing who can be assigned in %s: %s", r, failure.Message)
		}
	}
	return slices.Contains(answer.Data.Repository.SuggestedActors.Nodes, actor{copilotLogin}), nil
}
