package store

import (
	"context"
	"strings"
)

// TasksWithCommit returns the ID of the oldest task in a repository that made a commit, if there is one. sha is a
// hexadecimal SHA or its prefix.
func (s *Store) TasksWithCommit(ctx context.Context, repo, sha string) (ids []string, err error) {
	sha = strings.ToLower(sha)
	made := `%{"sha":"` + sha + "%"
	// Most lookups are for a task's head commit, which has an index. The `|| ''` and `+ 0` stop the planner from
	// choosing another index.
	err = s.read(ctx).Model(&taskRow{}).Where("head_sha >= ? AND head_sha < ?", sha, sha+"g").
		Where("repo_key || '' = ? AND document LIKE ?", repoKey(repo), made).
		Order("created_at + 0").Limit(1).Pluck("id", &ids).Error
	if err != nil || len(ids) > 0 {
		return ids, err
	}
	// Otherwise search the commits that the task documents list. Checkpoints would not do, because they expire.
	err = s.read(ctx).Model(&taskRow{}).Where("repo_key = ?", repoKey(repo)).
		Where("head_sha LIKE ? OR document LIKE ?", sha+"%", made).Order("created_at").Limit(1).Pluck("id", &ids).Error
	return ids, err
}
