package store

import (
	"context"
	"strings"
)

// TasksWithCommit returns the IDs of a repository's tasks that made a commit, named in full or by its start in hexadecimal.
func (s *Store) TasksWithCommit(ctx context.Context, repo, sha string) (ids []string, err error) {
	sha = strings.ToLower(sha)
	made := `%{"sha":"` + sha + "%"
	// Most lookups are of a task's last commit, which has an index. The || keeps the planner to that one.
	err = s.read(ctx).Model(&taskRow{}).Where("head_sha >= ? AND head_sha < ?", sha, sha+"g").
		Where("repo_key || '' = ? AND document LIKE ?", repoKey(repo), made).
		Order("created_at + 0").Limit(1).Pluck("id", &ids).Error
	if err != nil || len(ids) > 0 {
		return ids, err
	}
	// The task's own record outlives its checkpoints.
	err = s.read(ctx).Model(&taskRow{}).Where("repo_key = ?", repoKey(repo)).
		Where("head_sha LIKE ? OR document LIKE ?", sha+"%", made).Order("created_at").Limit(1).Pluck("id", &ids).Error
	return ids, err
}
