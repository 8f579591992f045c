package pages

import (
	"net/url"

	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/web/internal/httpx"
)

type environmentView struct {
	*tabView
	Test, Root *form
}

func (h *tabHandlers) environmentTab(c *gin.Context, v *tabView) (any, error) {
	repo, err := h.repositories.Repository(c.Request.Context(), string(v.Scope))
	return environmentView{
		tabView: v,
		Test:    v.restore(c, newForm(c, "test", url.Values{"base_ref": {repo.DefaultBranch}})),
		Root:    v.restore(c, newForm(c, "root", url.Values{"root_filesystem": {repo.RootFilesystem}})),
	}, err
}

func (h *tabHandlers) saveEnvironment(c *gin.Context, v *tabView) error {
	ctx := c.Request.Context()
	by := httpx.VisitorOf(c).User
	if v.action == "root" {
		_, err := h.repositories.SetRootFilesystem(ctx, by, string(v.Scope), c.PostForm("root_filesystem"))
		return err
	}
	t, err := h.tasks.TestSetup(ctx, by, string(v.Scope), c.PostForm("base_ref"))
	v.next = "/tasks/" + t.ID
	return err
}
