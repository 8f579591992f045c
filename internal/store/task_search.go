package store

import (
	"context"
	"slices"
	"strings"
	"time"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/handoff/handoff/internal/task"
)

// TaskFilter selects tasks. A field at its zero value selects all.
type TaskFilter struct {
	// Within, unless it is nil, names the only repositories to look in.
	Within      []string
	Repo        string
	Phases      []task.Phase
	States      []string
	CreatorID   int64
	Issue       int
	PullRequest int
	// ReportIssue is the number of a needs-human issue, which reports either one task or an outage.
	ReportIssue int
	HeadRef     string
	HeadSHA     string
	Since       time.Time
	Lane        task.Lane
	// Listed leaves out the tasks that the queue does not show.
	Listed bool
	// Agent is a profile's ID, and Team a code owner, as "org/team".
	Agent, Team string
	// Owner selects the tasks that the person has claimed or owns.
	Owner task.Person
	// OwnerTeams are the Owner's teams. Their tasks are the Owner's too, until someone claims them.
	OwnerTeams []string
	// Search is free text. Each of its words must be in the task's title, prompt, branch, or issue or pull request
	// number.
	Search string

	// The order is by last update, newest first, unless these say otherwise.
	ByCreation, Ascending bool
	Limit, Offset         int
}

// on applies the whole filter to a query, and chooses its index.
func (f TaskFilter) on(db *gorm.DB) *gorm.DB {
	byQueue := f.Lane != "" || f.Agent != "" || f.Team != "" || f.Owner.ID != 0
	switch {
	case f.Search != "":
		return db.Model(&taskRow{}).Where("serial IN (?)", f.matches(db).Select("serial"))
	case f.narrowIndex() != "":
		return indexedBy(f.conditions(db), f.narrowIndex())
	case f.Within != nil || f.Repo != "" && byQueue:
		return indexedBy(f.conditions(db), "tasks_by_repo")
	}
	return f.conditions(db)
}

// narrowIndex names the index that leads straight to the few tasks with the filter's commit, branch or number. It
// returns "" if the filter has none of those.
func (f TaskFilter) narrowIndex() string {
	switch {
	case f.HeadSHA != "":
		return "tasks_by_head"
	case f.Repo == "":
		return ""
	case f.HeadRef != "":
		return "tasks_by_branch"
	case f.PullRequest != 0:
		return "tasks_by_pull_request"
	case f.Issue != 0:
		return "tasks_by_issue"
	case f.ReportIssue != 0:
		return "tasks_by_report"
	}
	return ""
}

// indexedBy forces an index on SQLite, which has no statistics here and may choose one that reads every row.
func indexedBy(query *gorm.DB, index string) *gorm.DB {
	if onPostgres(query) {
		return query
	}
	return query.Table("tasks INDEXED BY " + index)
}

// conditions applies all of the filter but its search.
func (f TaskFilter) conditions(db *gorm.DB) *gorm.DB {
	db = db.Model(&taskRow{})
	where := func(applies bool, condition string, value any) {
		if applies {
			db = db.Where(condition, value)
		}
	}
	where(f.Lane != "", "lane = ?", f.Lane)
	where(f.Listed, "lane NOT IN ?", []task.Lane{task.NoLane, task.EvalLane})
	where(f.Agent != "", "agent = ?", f.Agent)
	where(f.Repo != "", "repo_key = ?", repoKey(f.Repo))
	where(len(f.Phases) > 0, "phase IN ?", f.Phases)
	where(len(f.States) > 0, "state IN ?", f.States)
	where(f.CreatorID != 0, "creator_id = ?", f.CreatorID)
	where(f.Issue != 0, "issue = ?", f.Issue)
	where(f.PullRequest != 0, "pull_request = ?", f.PullRequest)
	where(f.ReportIssue != 0, "report_issue = ?", f.ReportIssue)
	where(f.HeadRef != "", "head_ref = ?", f.HeadRef)
	where(f.HeadSHA != "", "head_sha = ?", f.HeadSHA)
	where(!f.Since.IsZero(), "updated_at >= ?", f.Since.UnixMilli())
	if f.Team != "" {
		db = db.Where("(?)", ownedByAny(db, "@"+strings.TrimPrefix(f.Team, "@")))
	}
	if f.Owner.ID != 0 {
		db = db.Where("(?)", ownedByPerson(db, f.Owner, f.OwnerTeams))
	}
	where(f.Within != nil, "repo_key IN ?", repoKeys(f.Within))
	return db
}

// Tasks returns the tasks that the filter selects.
func (s *Store) Tasks(ctx context.Context, f TaskFilter) ([]task.Task, error) {
	order := clause.OrderByColumn{Column: clause.Column{Name: "updated_at"}, Desc: !f.Ascending}
	if f.ByCreation {
		order.Column.Name = "created_at"
	}
	query := f.on(s.read(ctx)).Order(order).Order("id").Offset(f.Offset)
	if f.Limit > 0 {
		query = query.Limit(f.Limit)
	}
	return documents(query)
}

// TasksWithSharedCause returns a repository's tasks that have a task.Task.SharedCause, oldest first.
func (s *Store) TasksWithSharedCause(ctx context.Context, repo string) ([]task.Task, error) {
	phases := []task.Phase{task.NeedsHuman, task.Checking, task.WaitingForUser}
	stuck, err := s.Tasks(ctx, TaskFilter{Repo: repo, Phases: phases, ByCreation: true, Ascending: true})
	return slices.DeleteFunc(stuck, func(t task.Task) bool { return t.SharedCause() == nil }), err
}

func documents(query *gorm.DB) ([]task.Task, error) {
	var rows []taskRow
	err := query.Select("document").Find(&rows).Error
	tasks := make([]task.Task, len(rows))
	for i, row := range rows {
		tasks[i] = row.Document
	}
	return tasks, err
}

// CountTasks counts the tasks that the filter selects, whatever its limit.
func (s *Store) CountTasks(ctx context.Context, f TaskFilter) (n int64, err error) {
	err = f.on(s.read(ctx)).Count(&n).Error
	return n, err
}
