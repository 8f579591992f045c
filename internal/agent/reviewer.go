package agent

import (
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/repoconfig"
)

// reviewerName is the built-in sub-agent that reviews a change. A profile of that name replaces it.
const reviewerName = "code-review"

// MakeReviewer makes the main agent the repository's reviewer: its code-review profile if it has one, with the
// instructions that are meant for reviews. The reviewer gets at most the built-in code-review agent's tools, so it has
// no sub-agents and no MCP servers.
func (c *Config) MakeReviewer() {
	c.Repo = c.Repo.ForReviews()
	c.Offer = func(id ToolID) bool { return id.Source == BuiltIn && slices.Contains(runningTools, id.Name) }
	c.Profile = nil
	isReviewer := func(p repoconfig.Profile) bool { return strings.EqualFold(p.ID, reviewerName) }
	if i := slices.IndexFunc(c.Repo.Profiles, isReviewer); i >= 0 {
		c.Profile = new(c.Repo.Profiles[i])
		c.Profile.MCPServers = nil
	}
}

// MainModel returns the model that the main agent will use.
func (c *Config) MainModel() Model {
	if c.Profile == nil {
		return c.Models[0]
	}
	picked, _ := pickModel(c.Models, customRole(*c.Profile), c.Models[0])
	return picked
}
