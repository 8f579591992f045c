package resource

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

// QueueFilters are the same in the queue's address and in the API's listings.
//
//nolint:lll // A struct tag cannot be split.
type QueueFilters struct {
	Search     string    `query:"q" maxLength:"200" doc:"Words of the title, the prompt or the branch, or a number such as #12"`
	Mine       bool      `query:"mine" doc:"Only tasks that the caller has claimed, or that they or their teams own while nobody has"`
	Person     int64     `query:"person" doc:"As mine, but for the person with this ID, as in creator. It overrides mine"`
	Team       string    `query:"team" doc:"A team in CODEOWNERS, as org/team"`
	Repository string    `query:"repo" doc:"As owner/repo"`
	Agent      string    `query:"agent" doc:"A custom agent's ID"`
	Lane       task.Lane `query:"lane" enum:"needs-human,waiting,review,running,stopped,finished"`
}

// Filtered reports whether any filter other than the lane is set.
func (q QueueFilters) Filtered() bool { return q != QueueFilters{Lane: q.Lane} }

// Narrow adds the queue's filters to f, which already limits the tasks to those that the visitor may see.
func (s *Service) Narrow(
	ctx context.Context, f store.TaskFilter, q QueueFilters, me task.Person,
) (_ store.TaskFilter, err error) {
	f.Search = strings.TrimSpace(q.Search)
	f.Team = q.Team
	f.Agent = q.Agent
	f.Lane = q.Lane
	f.Repo = cmp.Or(f.Repo, q.Repository)
	if q.Mine {
		f.Owner = me
	}
	if q.Person != 0 {
		people, err := s.access.People(ctx)
		i := slices.IndexFunc(people, func(p task.Person) bool { return p.CreatorID() == q.Person })
		if i < 0 {
			f.Within = []string{} // Someone unknown owns nothing.
			return f, err
		}
		f.Owner = people[i]
	}
	f.OwnerTeams, err = s.access.TeamsOf(ctx, f.Owner, f.Within)
	return f, err
}
