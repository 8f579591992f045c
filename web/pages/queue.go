package pages

import (
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/internal/access"
	"github.com/handoff/handoff/internal/delegate"
	"github.com/handoff/handoff/internal/live"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/web/internal/httpx"
	"github.com/handoff/handoff/web/internal/resource"
	"github.com/handoff/handoff/web/stream"
)

// queueHandlers serves the queue of tasks, its live updates and its actions.
type queueHandlers struct {
	store     *store.Store
	access    *access.Checker
	tasks     *delegate.Tasks
	resources *resource.Service
	html      *Renderer
	taskPage  *taskHandlers
	streams   *stream.Server
	queueFeed *stream.QueueFeed
}

func (h *queueHandlers) route(routes *httpx.Routes) {
	routes.Get("/", httpx.SignedIn, h.showQueue)
	routes.Get("/live", httpx.SignedIn, h.streamQueue)
	routes.Get("/next", httpx.SignedIn, h.showNextTask)
	routes.Post("/bulk", httpx.SignedIn, h.postBulk)
	routes.Get("/tasks/:id/assignees", httpx.TaskWriter, h.showAssignees)
	routes.Post("/tasks/:id/claim", httpx.TaskWriter, h.taskPage.actionHandler(h.tasks.Claim))
	routes.Post("/tasks/:id/release", httpx.TaskWriter, h.taskPage.actionHandler(h.tasks.Release))
	routes.Post("/tasks/:id/reassign", httpx.TaskWriter, h.reassign)
}

// queueViewer is a visitor, and what they may see and do.
type queueViewer struct {
	httpx.Visitor
	person task.Person
	// repos names the repositories that the visitor can see. within is the same list for a store.TaskFilter, but nil
	// for an admin. roles is keyed by the name in lower case.
	repos, within []string
	roles         map[string]store.Role
}

func (h *queueHandlers) queueViewerOf(c *gin.Context) (queueViewer, error) {
	ctx := c.Request.Context()
	viewer := queueViewer{Visitor: httpx.VisitorOf(c), repos: []string{}, roles: map[string]store.Role{}}
	accessible, err := h.access.Accessible(ctx, viewer.User)
	if err != nil {
		return viewer, fmt.Errorf("listing the visitor's repositories: %w", err)
	}
	for _, repo := range accessible {
		viewer.repos = append(viewer.repos, repo.Name)
		viewer.roles[strings.ToLower(repo.Name)] = repo.Role
	}
	if !viewer.IsAdmin {
		viewer.within = viewer.repos
	}
	viewer.person, err = h.access.PersonOf(ctx, viewer.User)
	return viewer, err
}

type queuePage struct {
	View    queueView
	Pickers []picker
	CSRF    string
}

func (h *queueHandlers) showQueue(c *gin.Context) error {
	ctx := c.Request.Context()
	q, err := parseQueueQuery(c)
	if err != nil {
		return err
	}
	viewer, err := h.queueViewerOf(c)
	if err != nil {
		return err
	}
	filter, err := h.filterOf(ctx, q, viewer)
	if err != nil {
		return err
	}
	queue, err := h.store.QueueWithOverlaps(ctx, filter)
	if err != nil {
		return fmt.Errorf("reading the queue: %w", err)
	}
	pickers, err := h.pickersOf(ctx, q, viewer)
	if err != nil {
		return fmt.Errorf("listing the choices of the queue's filters: %w", err)
	}
	view := viewOf(q, viewer, queue)
	if view.Total == 0 && viewer.IsAdmin && !q.Filtered() {
		configured, err := h.resources.LoadReadiness(ctx)
		if err != nil {
			return err
		}
		if !configured.Ready() {
			httpx.Redirect(c, setupPath)
			return nil
		}
	}
	return h.html.Page(c, http.StatusOK, "queue", "Queue", queuePage{View: view, CSRF: viewer.CSRF(), Pickers: pickers})
}

// streamQueue keeps an open queue page up to date. When a task changes, the stream makes no query of its own: it
// shares one with everyone who has the same filter. The visitor's access and the banners are read on each refresh.
func (h *queueHandlers) streamQueue(c *gin.Context) error {
	q, err := parseQueueQuery(c)
	if err != nil {
		return err
	}
	patch := newPatcher(h.html)
	var viewer queueViewer
	var filter store.TaskFilter
	return h.streams.ServeTopic(c, live.Queue, func(refresh bool) (err error) {
		notBefore := time.Now()
		if refresh {
			// No change is known, so any recent read will do.
			notBefore = notBefore.Add(-stream.RefreshInterval)
		}
		firstCall := !viewer.SignedIn()
		if refresh || firstCall {
			viewer, err = h.queueViewerOf(c)
			if err != nil {
				return err
			}
			filter, err = h.filterOf(c.Request.Context(), q, viewer)
			if err != nil {
				return err
			}
			patch.region("banners", h.html.banners(c))
		}
		queue, err := h.queueFeed.Read(notBefore, filter, h.store.QueueWithOverlaps)
		if err != nil {
			return fmt.Errorf("reading the queue: %w", err)
		}
		patch.region("lanes", viewOf(q, viewer, queue))
		html, err := patch.take()
		if err != nil {
			return err
		}
		stream.WriteJSONString(c, 0, html)
		return nil
	})
}
