package web

import (
	"net/http"
	"slices"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/internal/live"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

const (
	// A lane shows overviewSize tasks beside the others, and lanePageSize on its own pages.
	overviewSize, lanePageSize = 8, 50
	queuePause                 = 300 * time.Millisecond
)

type lane struct {
	Key, Title string
	// Empty is shown in place of tasks. A lane without it is left off the overview while it has none.
	Empty  string
	phases []task.Phase

	Total int
	Tasks []task.Task
}

func lanes() []lane {
	return []lane{
		{Key: "needs-human", Title: "Needs a human", Empty: "Nothing needs your help.", phases: []task.Phase{task.NeedsHuman}},
		{Key: "waiting", Title: "Waiting for an answer", Empty: "No agent has a question.", phases: []task.Phase{task.WaitingForUser}},
		{Key: "review", Title: "Ready for review", Empty: "Nothing is waiting for a review.", phases: []task.Phase{task.InReview}},
		{Key: "running", Title: "Running", Empty: "No task is running.", phases: task.RunningPhases},
		{Key: "stopped", Title: "Stopped", phases: []task.Phase{task.Stopped}},
		{Key: "finished", Title: "Recently finished", phases: []task.Phase{task.Merged, task.Closed}},
	}
}

type queueView struct {
	Lanes    []lane
	Total    int
	NoAccess bool
	// Only is the key of the one lane to show, or empty for the overview.
	Only string
	// Previous and Next are page numbers, or 0.
	Page, Previous, Next int
}

func (s *server) loadQueue(c *gin.Context) (queueView, error) {
	ctx := c.Request.Context()
	page, err := wholeNumber("page", c.Query("page"))
	if err != nil {
		return queueView{}, err
	}
	view := queueView{Lanes: lanes(), Only: c.Query("lane"), Page: max(1, int(page))}
	if view.Only != "" && !slices.ContainsFunc(view.Lanes, func(l lane) bool { return l.Key == view.Only }) {
		return view, newProblem(http.StatusNotFound, "The queue has no such lane.")
	}
	visible, err := s.VisibleTasks(ctx, visitorOf(c).User)
	if err != nil {
		return view, err
	}
	view.NoAccess = visible.Within != nil && len(visible.Within) == 0
	for i := range view.Lanes {
		l := &view.Lanes[i]
		// Running tasks change all the time, and would keep trading places.
		filter := store.TaskFilter{Within: visible.Within, Phases: l.phases, Limit: overviewSize, ByCreation: l.phases[0].Running()}
		total, err := s.Store.CountTasks(ctx, filter)
		if err != nil {
			return view, err
		}
		l.Total, view.Total = int(total), view.Total+int(total)
		if l.Key == view.Only {
			pages := max(1, (l.Total+lanePageSize-1)/lanePageSize)
			view.Page = min(view.Page, pages)
			filter.Limit, filter.Offset, view.Previous = lanePageSize, (view.Page-1)*lanePageSize, view.Page-1
			if view.Page < pages {
				view.Next = view.Page + 1
			}
		} else if view.Only != "" {
			continue
		}
		if l.Tasks, err = s.Store.Tasks(ctx, filter); err != nil {
			return view, err
		}
	}
	return view, nil
}

func (s *server) showQueue(c *gin.Context) error {
	view, err := s.loadQueue(c)
	if err != nil {
		return err
	}
	if view.Total == 0 && visitorOf(c).IsAdmin {
		configured, err := s.loadConfiguration(c.Request.Context())
		if err != nil {
			return err
		}
		if !configured.Ready() {
			redirect(c, setupPath)
			return nil
		}
	}
	return s.page(c, http.StatusOK, "queue", "Queue", view)
}

func (s *server) streamQueue(c *gin.Context) error {
	page := s.newPatcher()
	return s.follow(c, live.Queue, queuePause, func(news) error {
		view, err := s.loadQueue(c)
		if err != nil {
			return err
		}
		page.region("banners", s.banners(c))
		page.region("lanes", view)
		return page.flush(c, 0)
	})
}
