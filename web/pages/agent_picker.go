package pages

import (
	"net/http"
	"slices"

	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/internal/repoconfig"
	"github.com/handoff/handoff/web/internal/httpx"
	"github.com/handoff/handoff/web/internal/resource"
)

// agentOptions is the part of the new task's form that comes from git, and so after the page.
type agentOptions struct {
	resource.AgentList
	Chosen string
	// Listed is false until git has answered. Failure then says why it has not.
	Listed  bool
	Failure string
}

// ChoiceUnlisted reports whether the choice needs an option of its own. Without one, the task
// would go to the default agent unnoticed.
func (o agentOptions) ChoiceUnlisted() bool {
	return o.Chosen != "" &&
		!slices.ContainsFunc(o.Agents, func(a resource.CustomAgent) bool { return a.ID == o.Chosen })
}

// HasErrors reports whether something failed to load.
func (o agentOptions) HasErrors() bool {
	return slices.ContainsFunc(o.Diagnostics,
		func(d repoconfig.Diagnostic) bool { return d.Severity == repoconfig.Error })
}

func (h *newTaskHandlers) showAgentOptions(c *gin.Context) error {
	list, err := h.resources.ListAgents(c.Request.Context(), c.Query("repository"))
	list.Agents = slices.DeleteFunc(list.Agents, func(a resource.CustomAgent) bool { return !a.UserInvocable })
	options := agentOptions{AgentList: list, Chosen: c.Query("custom_agent"), Listed: err == nil}
	if err != nil {
		options.Failure = httpx.ProblemOf(err).Message
	}
	return h.html.fragment(c, http.StatusOK, "agent-options", options)
}
