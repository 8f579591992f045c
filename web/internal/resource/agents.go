package resource

import (
	"cmp"
	"context"

	"github.com/handoff/handoff/internal/repoconfig"
	"github.com/handoff/handoff/web/internal/httpx"
)

// CustomAgent is an agent profile that a repository offers.
type CustomAgent struct {
	ID            string   `json:"id"`
	Name          string   `json:"name"`
	Description   string   `json:"description"`
	Level         string   `json:"level" doc:"repository, organization or enterprise"`
	Tools         []string `json:"tools" doc:"By their runtime names"`
	Model         string   `json:"model" doc:"The profile's first choice, or empty"`
	UserInvocable bool     `json:"user_invocable"`
}

// AgentList has a repository's agents, and the problems found in their files.
type AgentList struct {
	Agents      []CustomAgent           `json:"agents"`
	Diagnostics []repoconfig.Diagnostic `json:"diagnostics"`
}

func customAgentOf(p repoconfig.Profile) CustomAgent {
	return CustomAgent{
		ID: p.ID, Name: cmp.Or(p.Name, p.ID), Description: p.Description, Level: p.Level,
		Tools: p.Tools.Names(), Model: cmp.Or(p.Models...), UserInvocable: p.UserInvocable,
	}
}

// ListAgents reads the agents that a repository offers.
func (s *Service) ListAgents(ctx context.Context, repo string) (AgentList, error) {
	profiles, diagnostics, err := s.tasks.Agents(ctx, repo)
	return AgentList{httpx.ListOf(profiles, customAgentOf), httpx.OrEmpty(diagnostics)}, err
}
