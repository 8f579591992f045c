package pages

import (
	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/web/internal/resource"
)

type workersView struct {
	*tabView
	resource.WorkerList
}

func (h *tabHandlers) workersTab(c *gin.Context, v *tabView) (any, error) {
	list, err := h.resources.ListWorkers(c.Request.Context(), nil)
	return workersView{v, list}, err
}
