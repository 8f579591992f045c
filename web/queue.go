package web

import (
	"cmp"
	"net/http"
	"strings"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/internal/live"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

// queueViewer is a visitor, and what they may see and do.
type queueViewer struct {
	visitor
	person task.Person
	// within is as in a store.TaskFilter. roles is by name in lower case.
	repos, within []string
	roles         map[string]store.Role
}

func (s *server) queueViewerOf(c *gin.Context) (queueViewer, error) {
	ctx := c.Request.Context()
	viewer := queueViewer{visitor: visitorOf(c), repos: []string{}, roles: map[string]store.Role{}}
	accessible, accessErr := s.access.Accessible(ctx, viewer.User)
	for _, repo := range accessible {
		viewer.repos = append(viewer.repos, repo.Name)
		viewer.roles[strings.ToLower(repo.Name)] = repo.Role
	}
	if !viewer.IsAdmin {
		viewer.within = viewer.repos
	}
	var err error
	viewer.person, err = s.access.PersonOf(ctx, viewer.User)
	return viewer, cmp.Or(accessErr, err)
}

type queuePage struct {
	View    queueView
	Pickers []picker
	CSRF    string
}

func (s *server) showQueue(c *gin.Context) error {
	ctx := c.Request.Context()
	q, err := parseQueueQuery(c)
	if err != nil {
		return err
	}
	viewer, err := s.queueViewerOf(c)
	if err != nil {
		return err
	}
	queue, queueErr := s.store.QueueWithOverlaps(ctx, q.filter(viewer))
	agents, teams, facetsErr := s.store.Facets(ctx, viewer.within)
	if err := cmp.Or(queueErr, facetsErr); err != nil {
		return err
	}
	view := viewOf(q, viewer, queue)
	if view.Total == 0 && viewer.IsAdmin && !q.Filtered() {
		configured, err := s.loadConfiguration(ctx)
		if err != nil {
			return err
		}
		if !configured.Ready() {
			redirect(c, setupPath)
			return nil
		}
	}
	return s.page(c, http.StatusOK, "queue", "Queue", queuePage{View: view, CSRF: viewer.CSRF(), Pickers: []picker{
		pickerOf("team", "Team", "All teams", q.Team, teams),
		pickerOf("repo", "Repository", "All repositories", q.Repository, viewer.repos),
		pickerOf("agent", "Agent", "All agents", q.Agent, agents),
	}})
}

// streamQueue asks the database nothing of its own when a task changes: access and banners go by the clock.
func (s *server) streamQueue(c *gin.Context) error {
	q, err := parseQueueQuery(c)
	if err != nil {
		return err
	}
	page := s.newPatcher()
	viewer := queueViewer{}
	return s.follow(c, live.Queue, func(reread bool) (err error) {
		moment := time.Now()
		if reread {
			moment = moment.Add(-rereadInterval)
		}
		if reread || !viewer.SignedIn() {
			viewer, err = s.queueViewerOf(c)
			if err != nil {
				return err
			}
			page.region("banners", s.banners(c))
		}
		queue, err := s.queueFeed.since(moment, q.filter(viewer), s.store.QueueWithOverlaps)
		if err != nil {
			return err
		}
		page.region("lanes", viewOf(q, viewer, queue))
		return page.flush(c)
	})
}
