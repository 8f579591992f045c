package resource

import (
	"strings"

	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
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

// Narrow adds the filters to those of access.
func (q QueueFilters) Narrow(f store.TaskFilter, me task.Person) store.TaskFilter {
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
