package delegate

import (
	"context"
	"fmt"
	"strings"

	"github.com/handoff/handoff/internal/untrusted"
)

// ImportCopilotSettings replaces a repository's MCP configuration with the one that it has for GitHub's own agent.
// The notes say what was changed or left out.
func (s *Service) ImportCopilotSettings(ctx context.Context, name string) (notes []string, err error) {
	repo, err := s.findRepository(ctx, name)
	if err != nil {
		return nil, err
	}
	if !repo.OnGitHub() {
		return nil, refuse("", "%s is a plain git repository, which has no Copilot settings.", repo.Name)
	}
	client, err := s.Settings.GitHubClient(ctx)
	if err != nil {
		return nil, refuseFor("", err)
	}
	theirs, offered, err := client.CopilotSettings(ctx, repo.Name)
	switch {
	case err != nil:
		return nil, refuseFor("", err)
	case !offered:
		return nil, refuse("", "GitHub does not offer the Copilot settings of %s to Handoff. "+
			"Give the App or the machine user permission to read them, or paste the MCP configuration instead.", repo.Name)
	case theirs.MCPConfiguration == nil:
		notes = []string{"Copilot has no MCP configuration for this repository, so the one here is unchanged."}
	default:
		text := string(theirs.MCPConfiguration)
		if _, err := s.UpdateRepository(ctx, repo.Name, RepositoryChange{MCPConfiguration: &text}); err != nil {
			return nil, err
		}
		notes = append(MCPNotes(text), "GitHub does not reveal secrets. Add those that the servers need under Secrets and variables.")
	}
	firewall := "Copilot's firewall settings are not imported: Handoff's sandbox has no network."
	if hosts := theirs.CustomAllowlist; len(hosts) > 0 {
		firewall += fmt.Sprintf(" Its allowlist has %s.", untrusted.Line(strings.Join(hosts, ", "), 500))
	}
	return append(notes, firewall), nil
}
