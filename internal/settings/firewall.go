package settings

import (
	"context"
	"fmt"

	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/workspace/firewall"
)

// Egress says which hosts the work on a repository may reach.
type Egress struct {
	// Task applies to the agent, its hooks, its checks and the MCP servers in its sandbox.
	Task firewall.Policy
	// Setup applies to the default branch's setup steps, to remote MCP servers and to MCP servers that get secrets.
	Setup firewall.Policy
}

// Egress returns the firewall's configuration for a repository, as its policy decides it.
func (s *Settings) Egress(ctx context.Context, repo store.Repository) (Egress, error) {
	stack, err := s.Policy(ctx, repo)
	if err != nil {
		return Egress{}, err
	}
	connection, err := s.GitHub(ctx)
	if err != nil {
		return Egress{}, err
	}
	listed := firewall.Policy{Recommended: stack.RecommendedAllowlist().Allowed, GitHubURL: connection.URL}
	for _, stored := range stack.Rules() {
		switch rule, err := firewall.ParseRule(stored.Text); {
		case err != nil:
			return Egress{}, fmt.Errorf("reading the %s's allowlist: %w", stored.From, err)
		case stored.ByAdmin:
			listed.PrivateRules = append(listed.PrivateRules, rule)
		default:
			listed.Rules = append(listed.Rules, rule)
		}
	}
	egress := Egress{Task: listed, Setup: listed}
	// The allowlist can apply to setup even while the firewall is off. Otherwise a repository could escape its
	// organization's restriction on setup by switching the firewall off.
	egress.Task.Open = !stack.Firewall().Allowed
	egress.Setup.Open = stack.OpenForSetup().Allowed
	return egress, nil
}
