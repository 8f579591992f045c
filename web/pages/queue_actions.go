package pages

import (
	"net/http"
	"strconv"

	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/web/internal/httpx"
	"github.com/handoff/handoff/web/internal/resource"
)

// postedAssignee gives 0, which is nobody's ID, for what is no number.
func postedAssignee(c *gin.Context) int64 {
	id, _ := strconv.ParseInt(c.PostForm("assignee_id"), 10, 64)
	return id
}

// postBulk answers with a page, from which the queue's script takes the report.
func (h *queueHandlers) postBulk(c *gin.Context) error {
	request := resource.BulkRequest{Action: c.PostForm("do"), IDs: c.PostFormArray("id"), AssigneeID: postedAssignee(c)}
	report, err := h.resources.Bulk(c.Request.Context(), request)
	if err != nil {
		return err
	}
	return h.html.Page(c, http.StatusOK, "bulk-page", "Queue", report)
}

func (h *queueHandlers) showAssignees(c *gin.Context) error {
	t, people, err := h.resources.AssigneesOf(c.Request.Context(), c.Param("id"))
	if err != nil {
		return err
	}
	return h.html.Page(c, http.StatusOK, "assignees", "Reassign", struct {
		taskState
		People []task.Person
	}{h.taskPage.stateOf(c, t), people})
}

func (h *queueHandlers) route(routes *httpx.Routes) {
	routes.Get("/", httpx.SignedIn, h.showQueue)
	routes.Get("/live", httpx.SignedIn, h.streamQueue)
	routes.Post("/bulk", httpx.SignedIn, h.postBulk)
	routes.Get("/tasks/:id/assignees", httpx.TaskWriter, h.showAssignees)
	routes.Post("/tasks/:id/claim", httpx.TaskWriter, h.taskPage.actionHandler(h.tasks.Claim))
	routes.Post("/tasks/:id/release", httpx.TaskWriter, h.taskPage.actionHandler(h.tasks.Release))
	routes.Post("/tasks/:id/reassign", httpx.TaskWriter,
		func(c *gin.Context) error {
			return h.taskPage.actionHandler(h.resources.ReassignTo(postedAssignee(c)))(c)
		})
}
