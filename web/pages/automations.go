package pages

import (
	"net/url"
	"slices"

	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/internal/delegate"
	"github.com/handoff/handoff/web/internal/httpx"
	"github.com/handoff/handoff/web/internal/resource"
)

type automationsView struct {
	*tabView
	resource.AutomationList
	Form      *form
	visitorID int64
}

// TakesOver reports whether saving the form makes the visitor the owner of someone else's automation.
func (v automationsView) TakesOver() bool {
	return slices.ContainsFunc(v.Automations,
		func(a resource.Automation) bool { return a.ID == v.Form.Value("id") && a.OwnerID != v.visitorID })
}

func (h *tabHandlers) automationsTab(c *gin.Context, v *tabView) (any, error) {
	list, err := h.resources.ListAutomations(c.Request.Context(), string(v.Scope))
	values := url.Values{"cron": {"0 9 * * mon"}, "time_zone": {"UTC"}}
	for _, a := range list.Automations {
		if a.ID == c.Query("edit") {
			values = url.Values{
				"id": {a.ID}, "name": {a.Name}, "prompt": {a.Prompt}, "cron": {a.Cron}, "time_zone": {a.TimeZone},
				"base_ref": {a.BaseRef}, "model": {a.Model}, "custom_agent": {a.Agent},
			}
		}
	}
	return automationsView{v, list, v.restore(c, newForm(c, "automation", values)), httpx.VisitorOf(c).ID}, err
}

func (h *tabHandlers) saveAutomation(c *gin.Context, v *tabView) (err error) {
	ctx := c.Request.Context()
	by := httpx.VisitorOf(c).User
	repo := string(v.Scope)
	id := c.PostForm("id")
	posted := func(name string) *string { return new(c.PostForm(name)) }
	switch v.action {
	case "remove":
		return h.automations.RemoveAutomation(ctx, repo, id)
	case "run":
		a, err := h.automations.RunAutomationNow(ctx, by, repo, id)
		v.next = "/tasks/" + a.LastTaskID
		return err
	case "pause", "resume":
		_, err = h.automations.SaveAutomation(ctx, by, repo, id,
			delegate.AutomationChange{Paused: new(v.action == "pause")})
	default:
		_, err = h.automations.SaveAutomation(ctx, by, repo, id, delegate.AutomationChange{
			Name: posted("name"), Prompt: posted("prompt"), Cron: posted("cron"), TimeZone: posted("time_zone"),
			BaseRef: posted("base_ref"), Model: posted("model"), Agent: posted("custom_agent"),
		})
	}
	return err
}
