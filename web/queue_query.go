package web

import (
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
)

const (
	// A lane shows overviewSize tasks beside the others, and lanePageSize on its own pages.
	overviewSize, lanePageSize = 8, 50
	maxSearchLength            = 200
)

// QueueFilters are the same in the queue's address and in the API's listings.
type QueueFilters struct {
	Search     string    `query:"q" maxLength:"200" doc:"Words of the title, the prompt or the branch, or a number such as #12"`
	Mine       bool      `query:"mine" doc:"Only tasks that the caller has claimed, or owns while nobody has"`
	Team       string    `query:"team" doc:"A team in CODEOWNERS, as org/team"`
	Repository string    `query:"repo" doc:"As owner/repo"`
	Agent      string    `query:"agent" doc:"A custom agent's ID"`
	Lane       task.Lane `query:"lane" enum:"needs-human,waiting,review,running,stopped,finished"`
}

// narrow adds the filters to those of access.
func (q QueueFilters) narrow(f store.TaskFilter, me task.Person) store.TaskFilter {
	f.Search = strings.TrimSpace(q.Search)
	f.Team = q.Team
	f.Agent = q.Agent
	f.Lane = q.Lane
	if f.Repo == "" {
		f.Repo = q.Repository
	}
	if q.Mine {
		f.Owner = me
	}
	return f
}

// Filtered reports whether anything but the lane keeps tasks from view.
func (q QueueFilters) Filtered() bool { return q != QueueFilters{Lane: q.Lane} }

// queueQuery is all that the queue's address says.
type queueQuery struct {
	QueueFilters
	Page int
}

func parseQueueQuery(c *gin.Context) (queueQuery, error) {
	page, err := wholeNumber("page", c.Query("page"))
	mine, _ := strconv.ParseBool(c.Query("mine"))
	q := queueQuery{Page: max(1, int(page)), QueueFilters: QueueFilters{
		Search:     strings.TrimSpace(c.Query("q")),
		Mine:       mine,
		Team:       strings.ToLower(strings.TrimPrefix(c.Query("team"), "@")),
		Repository: c.Query("repo"),
		Agent:      c.Query("agent"),
		Lane:       task.Lane(c.Query("lane")),
	}}
	switch {
	case q.Lane != "" && !slices.Contains(task.Lanes, q.Lane):
		return q, newProblem(http.StatusNotFound, "The queue has no such lane.")
	case utf8.RuneCountInString(q.Search) > maxSearchLength:
		return q, newProblem(http.StatusBadRequest,
			fmt.Sprintf("A search can have up to %d characters.", maxSearchLength))
	}
	return q, err
}

func (q queueQuery) filter(viewer queueViewer) store.TaskFilter {
	f := store.TaskFilter{Within: viewer.within, Limit: overviewSize}
	if q.Lane != "" {
		f.Limit = lanePageSize
		f.Offset = (q.Page - 1) * lanePageSize
	}
	return q.narrow(f, viewer.person)
}

func (q queueQuery) encode() string {
	values := url.Values{}
	for name, value := range map[string]string{"q": q.Search, "team": q.Team, "repo": q.Repository, "agent": q.Agent, "lane": string(q.Lane)} {
		if value != "" {
			values.Set(name, value)
		}
	}
	if q.Mine {
		values.Set("mine", "true")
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
