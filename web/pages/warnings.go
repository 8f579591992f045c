package pages

import (
	"net/http"

	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/internal/admin"
	"github.com/handoff/handoff/web/internal/httpx"
)

const warningsRoute = "/repos/:owner/:repo/warnings"

// showWarnings loads after its page, because it has to ask GitHub.
func (h *tabHandlers) showWarnings(c *gin.Context) error {
	repo, err := h.repositories.Repository(c.Request.Context(), string(httpx.ScopeIn(c.Param)))
	if err != nil {
		return err
	}
	view := struct {
		Repo     string
		Warnings []admin.RepositoryWarning
	}{repo.Name, admin.Probe(c.Request.Context(), h.settings, repo)}
	return h.html.fragment(c, http.StatusOK, "warnings", view)
}
