package pages

import (
	"context"
	"net/http"
	"slices"

	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/web/internal/httpx"
)

const (
	baselineRoute   = "/repos/:owner/:repo/baseline"
	setupOfferRoute = "/repos/:owner/:repo/suggested-setup"
)

// baselineView says whether a repository's checks pass on its default branch.
type baselineView struct {
	Repo, Branch, CSRF string
	// Task is nil if they were never run there.
	Task *task.Task
	// IsOutdated means that the repository's checks have changed since.
	IsOutdated bool
}

func (h *tabHandlers) loadBaseline(ctx context.Context, repo store.Repository) (view baselineView, err error) {
	view = baselineView{Repo: repo.Name, Branch: repo.DefaultBranch, CSRF: httpx.VisitorIn(ctx).CSRF()}
	view.Task, err = h.tasks.Baseline(ctx, repo.Name)
	view.IsOutdated = view.Task != nil && !slices.Equal(view.Task.Rules.Checks, repo.Rules.Checks)
	return view, err
}

// showBaseline lets the repository's page follow a baseline that is running.
func (h *tabHandlers) showBaseline(c *gin.Context) error {
	repo, err := h.repositories.Repository(c.Request.Context(), string(httpx.ScopeIn(c.Param)))
	if err != nil {
		return err
	}
	view, err := h.loadBaseline(c.Request.Context(), repo)
	if err != nil {
		return err
	}
	return h.html.fragment(c, http.StatusOK, "baseline", view)
}

// showSetupOffer loads after its page, because it has to read git. A failure to do so is shown elsewhere on the page.
func (h *tabHandlers) showSetupOffer(c *gin.Context) error {
	view := struct {
		Scope     store.Scope
		CSRF      string
		IsMissing bool
	}{Scope: httpx.ScopeIn(c.Param), CSRF: httpx.VisitorOf(c).CSRF()}
	plan, err := h.repositories.Setup(c.Request.Context(), string(view.Scope))
	view.IsMissing = plan == nil && err == nil
	return h.html.fragment(c, http.StatusOK, "setup-offer", view)
}
