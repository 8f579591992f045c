package pages

import (
	"net/http"
	"slices"

	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/internal/repoconfig"
	"github.com/handoff/handoff/web/internal/httpx"
	"github.com/handoff/handoff/web/internal/resource"
)

// agentOptions is the agent picker of the new task's form. Listing agents needs git, so it loads after the page.
type agentOptions struct {
	resource.AgentList
	Chosen string
	// Listed is true once the agents have been read from git. If that failed, Failure says why.
	Listed  bool
	Failure string
}

// ChoiceUnlisted reports whether the chosen agent is missing from the list. The picker then adds an option for it, or
// the task would silently go to the default agent.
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
