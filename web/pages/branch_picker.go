package pages

import (
	"net/http"

	"github.com/gin-gonic/gin"
)

// showBranchOptions lists the base branches for the new task's form. That needs git, so it loads after the page.
func (h *newTaskHandlers) showBranchOptions(c *gin.Context) error {
	// Without the list, a branch can still be typed, and the agent picker already says why git failed.
	list, _ := h.resources.ListBranches(c.Request.Context(), c.Query("repository"))
	return h.html.fragment(c, http.StatusOK, "branch-options", list.Branches)
}
