package pages

import (
	"net/url"

	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/internal/admin"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/web/internal/httpx"
	"github.com/handoff/handoff/web/internal/resource"
)

type endpointsView struct {
	*tabView
	resource.WebhookList
	Add *form
}

func (h *tabHandlers) endpointsTab(c *gin.Context, v *tabView) (any, error) {
	list, err := h.resources.ListEndpoints(c.Request.Context(), nil)
	return endpointsView{v, list, v.restore(c, newForm(c, "add", url.Values{"events": task.NoticeEvents}))}, err
}

func (h *tabHandlers) saveEndpoint(c *gin.Context, v *tabView) error {
	ctx := c.Request.Context()
	switch v.action {
	case "remove":
		return h.instance.RemoveEndpoint(ctx, c.PostForm("id"))
	case "test":
		return h.instance.TestEndpoint(ctx, c.PostForm("id"))
	}
	_, secret, err := h.instance.AddEndpoint(c.Request.Context(), admin.NewEndpoint{
		Name: c.PostForm("name"), URL: c.PostForm("url"), Events: httpx.OrEmpty(c.PostFormArray("events")),
		Scopes: postedWords(c, "scopes"),
	})
	if err != nil {
		return err
	}
	v.Notes = []string{secret}
	return nil
}
