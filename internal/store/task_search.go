package store

import (
	"context"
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
	// ReportIssue is a needs-human issue, of one task or of an outage.
	ReportIssue int
	HeadRef     string
	HeadSHA     string
	Since       time.Time

	// The order is by last update, newest first, unless these say otherwise.
	ByCreation, Ascending bool
	Limit, Offset         int
}

func (f TaskFilter) on(db *gorm.DB) *gorm.DB {
	db = db.Model(&taskRow{})
	where := func(applies bool, condition string, value any) {
		if applies {
			db = db.Where(condition, value)
		}
	}
	keys := make([]string, len(f.Within))
	for i, name := range f.Within {
		keys[i] = repoKey(name)
	}
	where(f.Within != nil, "repo_key IN ?", keys)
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
	return db
}

// Tasks returns the tasks that the filter selects.
func (s *Store) Tasks(ctx context.Context, f TaskFilter) ([]task.Task, error) {
	order := clause.OrderByColumn{Column: clause.Column{Name: "updated_at"}, Desc: !f.Ascending}
	if f.ByCreation {
		order.Column.Name = "created_at"
	}
	query := f.on(s.read(ctx)).Select("document").Order(order).Order("id").Offset(f.Offset)
	if f.Limit > 0 {
		query = query.Limit(f.Limit)
	}
	var rows []taskRow
	err := query.Find(&rows).Error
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
