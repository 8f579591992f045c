package delegate

import (
	"cmp"
	"context"
	"strings"

	"github.com/handoff/handoff/internal/agent"
	"github.com/handoff/handoff/internal/refuse"
	"github.com/handoff/handoff/internal/settings"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/untrusted"
)

// chooseAgent checks a submission's agent configuration, and returns the name of the main agent. That is an agent that
// the submission defines, or else one of the repository's.
func (s *Tasks) chooseAgent(
	ctx context.Context, repo store.Repository, sub Submission, mask func(string) string,
) (string, error) {
	if len(sub.AgentOptions) > refuse.MaxDocumentBytes {
		return "", refuse.TooLarge("", "The agent configuration")
	}
	if len(sub.AgentOptions) > 0 && settings.HoldsSecret(sub.AgentOptions, mask) {
		return "", refuse.SecretIn("", "The agent configuration")
	}
	options, err := agent.ParseOptions(sub.AgentOptions)
	if err != nil {
		return "", refuse.Input(optionAtFault(err), "The agent configuration cannot be used: %s.",
			strings.TrimSuffix(untrusted.Clip(err.Error(), 2000), "."))
	}
	name := cmp.Or(untrusted.Pasted(sub.Agent), options.Agent)
	if options.Agent != "" && !strings.EqualFold(name, options.Agent) {
		return "", refuse.Input("agent", "agent and custom_agent name different agents. Give only one of them.")
	}
	for _, defined := range options.CustomAgents {
		if strings.EqualFold(defined.Name, name) {
			return defined.Name, nil
		}
	}
	if name == "" {
		return repo.Rules.Agent, nil
	}
	field := "custom_agent"
	if options.Agent != "" {
		field = "agent"
	}
	return s.checkAgent(ctx, repo, field, name)
}

// optionAtFault returns the option whose name starts an error of agent.ParseOptions, if any does.
func optionAtFault(err error) (field string) {
	for _, name := range agent.OptionNames {
		if strings.HasPrefix(err.Error(), name) {
			return name
		}
	}
	return ""
}
