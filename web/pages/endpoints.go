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
	resource.DeliveryList
	Add *form
	// Only is the ID of the webhook whose deliveries are listed, or empty for all.
	Only string
}

// NameOf returns a webhook's name.
func (v endpointsView) NameOf(id string) string {
	for _, webhook := range v.Webhooks {
		if webhook.ID == id {
			return webhook.Name
		}
	}
	return ""
}

func (h *tabHandlers) endpointsTab(c *gin.Context, v *tabView) (any, error) {
	list, err := h.resources.ListEndpoints(c.Request.Context(), nil)
	if err != nil {
		return nil, err
	}
	only := c.Query("webhook")
	deliveries, err := h.resources.ListDeliveries(c.Request.Context(), only)
	add := v.restore(c, newForm(c, "add", url.Values{"events": task.NoticeEvents}))
	return endpointsView{v, list, deliveries, add, only}, err
}

func (h *tabHandlers) saveEndpoint(c *gin.Context, v *tabView) error {
	ctx := c.Request.Context()
	switch v.action {
	case "remove":
		return h.instance.RemoveEndpoint(ctx, c.PostForm("id"))
	case "redeliver":
		return h.instance.Redeliver(ctx, c.PostForm("id"), c.PostForm("delivery"))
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
