package store

import (
	"context"
	"strings"

	"github.com/handoff/handoff/internal/event"
)

// EachEventOf visits those of a task's events that are of the given types, its sub-agents' too.
func (s *Store) EachEventOf(ctx context.Context, taskID string, types []string, visit func(event.Event)) error {
	const pageSize = 500
	for after := int64(0); ; {
		var rows []eventRow
		err := s.read(ctx).Where("task_id = ? AND seq > ? AND type IN ?", taskID, after, types).Order("seq").Limit(pageSize).Find(&rows).Error
		for _, row := range rows {
			visit(row.event())
			after = row.Seq
		}
		if err != nil || len(rows) < pageSize {
			return err
		}
	}
}

// TasksWithCommit returns the IDs of a repository's tasks that made a commit, named in full or by its start in hexadecimal.
func (s *Store) TasksWithCommit(ctx context.Context, repo, sha string) (ids []string, err error) {
	sha = strings.ToLower(sha)
	made := `%{"sha":"` + sha + "%"
	// Most lookups are of a task's last commit, which has an index. The || keeps the planner to that one.
	err = s.read(ctx).Model(&taskRow{}).Where("head_sha >= ? AND head_sha < ?", sha, sha+"g").
		Where("repo_key || '' = ? AND document LIKE ?", repoKey(repo), made).Order("created_at + 0").Limit(1).Pluck("id", &ids).Error
	if err != nil || len(ids) > 0 {
		return ids, err
	}
	// The task's own record outlives its checkpoints.
	err = s.read(ctx).Model(&taskRow{}).Where("repo_key = ?", repoKey(repo)).
		Where("head_sha LIKE ? OR document LIKE ?", sha+"%", made).Order("created_at").Limit(1).Pluck("id", &ids).Error
	return ids, err
}
