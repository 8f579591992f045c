package pages

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/web/internal/httpx"
	"github.com/handoff/handoff/web/internal/resource"
)

const (
	// A lane shows overviewSize tasks beside the others, and lanePageSize on its own pages.
	overviewSize, lanePageSize = 8, 50
	maxSearchLength            = 200
)

// queueQuery holds the parameters in the queue's address.
type queueQuery struct {
	resource.QueueFilters
	Page int
}

func parseQueueQuery(c *gin.Context) (queueQuery, error) {
	page, err := httpx.WholeNumber("page", c.Query("page"))
	mine, _ := strconv.ParseBool(c.Query("mine"))
	person, _ := strconv.ParseInt(c.Query("person"), 10, 64)
	q := queueQuery{Page: max(1, int(page)), QueueFilters: resource.QueueFilters{
		Search:     strings.TrimSpace(c.Query("q")),
		Mine:       mine && person == 0,
		Person:     person,
		Team:       strings.ToLower(strings.TrimPrefix(c.Query("team"), "@")),
		Repository: c.Query("repo"),
		Agent:      c.Query("agent"),
		Lane:       task.Lane(c.Query("lane")),
	}}
	switch {
	case q.Lane != "" && !slices.Contains(task.Lanes, q.Lane):
		return q, httpx.NewProblem(http.StatusNotFound, "The queue has no such lane.")
	case utf8.RuneCountInString(q.Search) > maxSearchLength:
		return q, httpx.NewProblem(http.StatusBadRequest,
			fmt.Sprintf("A search can have up to %d characters.", maxSearchLength))
	}
	return q, err
}

func (h *queueHandlers) filterOf(ctx context.Context, q queueQuery, viewer queueViewer) (store.TaskFilter, error) {
	f := store.TaskFilter{Within: viewer.within, Limit: overviewSize}
	if q.Lane != "" {
		f.Limit = lanePageSize
		f.Offset = (q.Page - 1) * lanePageSize
	}
	return h.resources.Narrow(ctx, f, q.QueueFilters, viewer.person)
}

func (q queueQuery) encode() string {
	values := url.Values{}
	filters := map[string]string{
		"q": q.Search, "team": q.Team, "repo": q.Repository, "agent": q.Agent, "lane": string(q.Lane),
	}
	for name, value := range filters {
		if value != "" {
			values.Set(name, value)
		}
	}
	if q.Mine {
		values.Set("mine", "true")
	}
	if q.Person != 0 {
		values.Set("person", strconv.FormatInt(q.Person, 10))
	}
	if q.Page > 1 {
		values.Set("page", strconv.Itoa(q.Page))
	}
	return values.Encode()
}

// Stream is the address of this view's live updates.
func (q queueQuery) Stream() string { return "/live?" + q.encode() }

// Link is the address of a lane's page, with the same filters.
func (q queueQuery) Link(lane task.Lane, page int) string {
	q.Lane = lane
	q.Page = page
	return strings.TrimSuffix("/?"+q.encode(), "?")
}

// Unfiltered is the address of the same lane with no filter.
func (q queueQuery) Unfiltered() string { return queueQuery{}.Link(q.Lane, 1) }
