package pages

import (
	"net/http"

	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/internal/evidence"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/web/internal/httpx"
)

const suggestedChecksRoute = "/repos/:owner/:repo/suggested-checks"

// showSuggestedChecks loads after the repository's settings page, because it has to read git.
func (h *tabHandlers) showSuggestedChecks(c *gin.Context) error {
	view := struct {
		Scope         store.Scope
		CSRF, Failure string
		Suggestions   []evidence.Suggestion
	}{Scope: httpx.ScopeIn(c.Param), CSRF: httpx.VisitorOf(c).CSRF()}
	var err error
	view.Suggestions, err = h.repositories.SuggestChecks(c.Request.Context(), string(view.Scope))
	if err != nil {
		view.Failure = httpx.ProblemOf(err).Message
	}
	return h.html.fragment(c, http.StatusOK, "suggested-checks", view)
}

func (h *tabHandlers) acceptCheck(c *gin.Context) error {
	scope := httpx.ScopeIn(c.Param)
	err := h.repositories.AddCheck(c.Request.Context(), string(scope),
		task.Check{Name: c.PostForm("name"), Run: c.PostForm("run")})
	if err != nil {
		return err
	}
	httpx.Redirect(c, pagesOf(scope)+"?saved=repository")
	return nil
}
