package web

import (
	"net/http"
	"slices"

	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/internal/repoconfig"
)

// agentOptions is the part of the new task's form that comes from git, and so after the page.
type agentOptions struct {
	agentList
	Chosen string
	// Listed is false until git has answered. Failure then says why it has not.
	Listed  bool
	Failure string
}

// ChoiceUnlisted reports whether the choice needs an option of its own. Without one, the task
// would go to the default agent unnoticed.
func (o agentOptions) ChoiceUnlisted() bool {
	return o.Chosen != "" && !slices.ContainsFunc(o.Agents, func(a customAgent) bool { return a.ID == o.Chosen })
}

// HasErrors reports whether something failed to load.
func (o agentOptions) HasErrors() bool {
	return slices.ContainsFunc(o.Diagnostics,
		func(d repoconfig.Diagnostic) bool { return d.Severity == repoconfig.Error })
}

func (s *server) showAgentOptions(c *gin.Context) error {
	list, err := s.listAgents(c.Request.Context(), c.Query("repository"))
	list.Agents = slices.DeleteFunc(list.Agents, func(a customAgent) bool { return !a.UserInvocable })
	options := agentOptions{agentList: list, Chosen: c.Query("custom_agent"), Listed: err == nil}
	if err != nil {
		options.Failure = problemOf(err).Message
	}
	return s.fragment(c, http.StatusOK, "agent-options", options)
}
