package admin

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/github"
	"github.com/handoff/handoff/internal/policy"
	"github.com/handoff/handoff/internal/refuse"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/untrusted"
	"github.com/handoff/handoff/internal/workspace/firewall"
)

// ImportCopilotSettings replaces a repository's MCP configuration with the one that it has for GitHub's own agent,
// and takes over its firewall settings and validation tools. The notes say what was changed or left out.
func (s *Repositories) ImportCopilotSettings(
	ctx context.Context, by store.User, name string,
) (notes []string, err error) {
	repo, err := s.Find(ctx, name)
	if err != nil {
		return nil, err
	}
	if !repo.OnGitHub() {
		return nil, refuse.Input("", "%s is a plain git repository, which has no Copilot settings.", repo.Name)
	}
	client, err := s.Settings.GitHubClient(ctx)
	if err != nil {
		return nil, refuse.Because("", err)
	}
	theirs, offered, err := client.CopilotSettings(ctx, repo.Name)
	switch {
	case err != nil:
		return nil, refuse.Because("", err)
	case !offered:
		return nil, refuse.Input("", "GitHub does not offer the Copilot settings of %s to Handoff. "+
			"Give the App or the machine user permission to read them, or paste the MCP configuration instead.",
			repo.Name)
	case theirs.MCPConfiguration == nil:
		notes = []string{"Copilot has no MCP configuration for this repository, so the one here is unchanged."}
	default:
		text := string(theirs.MCPConfiguration)
		// The repository's admins on GitHub wrote this configuration. It is saved without an instance admin's rights,
		// whoever imports it, so that its servers cannot reach private addresses.
		importer := by
		importer.IsAdmin = false
		_, err := s.UpdateRepository(ctx, importer, repo.Name, RepositoryChange{MCPConfiguration: &text})
		if err != nil {
			return nil, err
		}
		notes = append(MCPNotes(text),
			"GitHub does not reveal secrets. Add those that the servers need under Secrets and variables.")
	}
	toolNotes, err := s.importTools(ctx, by, repo, theirs.EnabledTools)
	if err != nil {
		return nil, err
	}
	firewallNotes, err := s.importFirewall(ctx, repo, theirs)
	return slices.Concat(notes, toolNotes, firewallNotes), err
}

// importTools copies Copilot's switches for the tools that Handoff has too. The notes name those that it changed.
func (s *Repositories) importTools(
	ctx context.Context, by store.User, repo store.Repository, theirs map[string]bool,
) (notes []string, err error) {
	switches := map[string]bool{}
	for _, name := range task.ToolNames {
		enabled, isSet := theirs[name]
		if isSet && enabled != repo.Rules.Tools.Has(name) {
			switches[name] = enabled
			notes = append(notes,
				fmt.Sprintf("%s is now %s, as it is for Copilot.", task.ToolLabel(name, ""), policy.Word(enabled)))
		}
	}
	if len(switches) == 0 {
		return nil, nil
	}
	_, err = s.UpdateRepository(ctx, by, repo.Name, RepositoryChange{Tools: switches})
	return notes, err
}

// importFirewall copies those of Copilot's firewall settings that the organization and the instance leave to the
// repository. The notes say what was copied and what was left out.
func (s *Repositories) importFirewall(
	ctx context.Context, repo store.Repository, theirs github.CopilotSettings,
) (notes []string, err error) {
	repo, err = s.EnsureStored(ctx, repo)
	if err != nil {
		return nil, err
	}
	_, above, err := s.Policy(ctx, repo.Scope().Organization())
	if err != nil {
		return nil, err
	}
	importSwitch := func(subject string, enabled bool, decision policy.Decision) *string {
		if overrules(decision, enabled) {
			notes = append(notes, decision.Reason+" Copilot's setting is left out.")
			return nil
		}
		value := policy.Word(enabled)
		notes = append(notes, fmt.Sprintf("%s is %s, as it is for Copilot.", subject, value))
		return &value
	}
	var change FirewallChange
	change.Firewall = importSwitch("The firewall", theirs.FirewallEnabled, above.Firewall())
	change.RecommendedAllowlist = importSwitch("The recommended allowlist",
		theirs.RecommendedAllowlist, above.RecommendedAllowlist())
	if err := s.Store.ChangePolicy(ctx, repo.Scope(), change.applySwitches); err != nil {
		return nil, err
	}
	var rules []string
	for _, rule := range theirs.CustomAllowlist {
		if _, err := firewall.ParseRule(rule); err != nil {
			notes = append(notes, "Left out: "+untrusted.Line(err.Error(), 300)+".")
		} else {
			rules = append(rules, rule)
		}
	}
	if len(rules) == 0 {
		return notes, nil
	}
	err = s.AddRules(ctx, repo, rules)
	if refusal, ok := errors.AsType[*refuse.InputError](err); ok {
		return append(notes, "Copilot's allowlist is left out. "+refusal.Message), nil
	}
	added := untrusted.Line(strings.Join(rules, ", "), 500)
	return append(notes, "The allowlist now has Copilot's rules, for public addresses: "+added+"."), err
}
