package resource

import (
	"strings"

	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

// QueueFilters are the same in the queue's address and in the API's listings.
//
//nolint:lll // A struct tag cannot be split.
type QueueFilters struct {
	Search     string    `query:"q" maxLength:"200" doc:"Words of the title, the prompt or the branch, or a number such as #12"`
	Mine       bool      `query:"mine" doc:"Only tasks that the caller has claimed, or owns while nobody has"`
	Team       string    `query:"team" doc:"A team in CODEOWNERS, as org/team"`
	Repository string    `query:"repo" doc:"As owner/repo"`
	Agent      string    `query:"agent" doc:"A custom agent's ID"`
	Lane       task.Lane `query:"lane" enum:"needs-human,waiting,review,running,stopped,finished"`
}

// Narrow adds these filters to f, which already limits the tasks to those that the visitor may see.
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

// Filtered reports whether any filter other than the lane is set.
func (q QueueFilters) Filtered() bool { return q != QueueFilters{Lane: q.Lane} }
