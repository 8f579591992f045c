package pages

import (
	"fmt"

	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/web/internal/httpx"
	"github.com/handoff/handoff/web/internal/resource"
)

// showNextTask redirects to the most pressing task that needs the visitor, other than the one that they come from.
// Their own tasks come first. If no task needs them, it redirects to the queue.
func (h *queueHandlers) showNextTask(c *gin.Context) error {
	ctx := c.Request.Context()
	viewer, err := h.queueViewerOf(c)
	if err != nil {
		return err
	}
	for _, mine := range []bool{true, false} {
		filter, err := h.filterOf(ctx, queueQuery{QueueFilters: resource.QueueFilters{Mine: mine}}, viewer)
		if err != nil {
			return err
		}
		filter.Limit = lanePageSize
		queue, err := h.store.Queue(ctx, filter)
		if err != nil {
			return fmt.Errorf("reading the queue: %w", err)
		}
		for _, lane := range []task.Lane{task.NeedsHumanLane, task.WaitingLane, task.ReviewLane} {
			for _, t := range queue.Lanes[lane].Tasks {
				if t.ID != c.Query("after") && viewer.isNeededBy(t) {
					httpx.Redirect(c, "/tasks/"+t.ID)
					return nil
				}
			}
		}
	}
	httpx.Redirect(c, "/")
	return nil
}

// isNeededBy reports whether a task that waits for a person could be moved on by this one.
func (v queueViewer) isNeededBy(t task.Task) bool {
	row := v.rowOf(t)
	waitsForOthers := t.Claimed() && !row.Mine || t.ApprovedBy(v.person) && !t.IsApproved()
	return row.Writable && !waitsForOthers
}
