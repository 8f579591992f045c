package settings

import (
	"context"
	"fmt"

	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/workspace/firewall"
)

// Egress is where a repository's work may go.
type Egress struct {
	// Task binds the agent, its hooks, its checks and the MCP servers in its sandbox.
	Task firewall.Policy
	// Setup binds the default branch's setup steps, remote MCP servers and those with secrets.
	Setup firewall.Policy
}

// Egress turns the policy's decisions into the firewall's terms.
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
	// A hold binds with the firewall off too, or a repository could lift its organization's.
	egress.Task.Open = !stack.Firewall().Allowed
	egress.Setup.Open = stack.OpenForSetup().Allowed
	return egress, nil
}
