package pages

import (
	"net/http"
	"strconv"

	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/web/internal/httpx"
	"github.com/handoff/handoff/web/internal/resource"
)

// postedAssignee returns 0, which is nobody's ID, if the field is not a number.
func postedAssignee(c *gin.Context) int64 {
	id, _ := strconv.ParseInt(c.PostForm("assignee_id"), 10, 64)
	return id
}

// postBulk responds with a whole page. The queue's script extracts the report from it.
func (h *queueHandlers) postBulk(c *gin.Context) error {
	request := resource.BulkRequest{Action: c.PostForm("do"), IDs: c.PostFormArray("id"), AssigneeID: postedAssignee(c)}
	if request.Action == "reassign" && request.AssigneeID == 0 {
		return h.showBulkAssignees(c, request.IDs)
	}
	report, err := h.resources.Bulk(c.Request.Context(), request)
	if err != nil {
		return err
	}
	return h.html.Page(c, http.StatusOK, "bulk-page", "Queue", report)
}

// showBulkAssignees asks whom the selected tasks should go to.
func (h *queueHandlers) showBulkAssignees(c *gin.Context, ids []string) error {
	visitor := httpx.VisitorOf(c)
	people, err := h.tasks.CommonAssignees(c.Request.Context(), visitor.User, ids)
	if err != nil {
		return err
	}
	return h.html.Page(c, http.StatusOK, "bulk-assignees", "Reassign", struct {
		CSRF   string
		IDs    []string
		People []task.Person
	}{visitor.CSRF(), ids, people})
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

func (h *queueHandlers) reassign(c *gin.Context) error {
	return h.taskPage.runAction(c, h.resources.ReassignTo(postedAssignee(c)))
}
