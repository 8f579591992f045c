package store

import (
	"context"
	"slices"

	"github.com/handoff/handoff/internal/task"
)

// maxIndexedPath keeps a row within what PostgreSQL can index.
const maxIndexedPath = 2000

type taskFileRow struct {
	TaskID, Path, RepoKey string
	IsOpen                bool
}

func (taskFileRow) TableName() string { return "task_files" }

func (tx *transaction) saveChangedPaths(t task.Task, paths *[]string) error {
	if paths == nil {
		return nil
	}
	if err := tx.Delete(&taskFileRow{}, "task_id = ?", t.ID).Error; err != nil {
		return err
	}
	var rows []taskFileRow
	for _, path := range *paths {
		if storable(path) && len(path) <= maxIndexedPath {
			rows = append(rows, taskFileRow{t.ID, path, repoKey(t.Repo), !t.Phase.Over()})
		}
	}
	return tx.CreateInBatches(rows, 1000).Error
}

// updateOpenFiles marks a task's files as open or not when the task ends or is reopened. The rows are kept after the
// task ends, since its pull request may be reopened.
func (tx *transaction) updateOpenFiles(before, after task.Task) error {
	if before.Phase.Over() == after.Phase.Over() {
		return nil
	}
	return tx.Model(&taskFileRow{}).Where("task_id = ?", after.ID).Update("is_open", !after.Phase.Over()).Error
}

// FlagOverlaps adds to each task a flag for the other open tasks of its repository that change the same files. The
// flags are for display, and must not be stored.
func (s *Store) FlagOverlaps(ctx context.Context, tasks []task.Task) error {
	var ids []string
	for _, t := range tasks {
		if t.HeadSHA != "" && !t.Phase.Over() {
			ids = append(ids, t.ID)
		}
	}
	if len(ids) == 0 {
		return nil
	}
	var rows []struct {
		Own   string
		Other task.SharedFiles `gorm:"embedded"`
	}
	// Without the limit, a file that every task changes, such as a changelog, would pair each task with all others.
	const sharers = `(SELECT task_id FROM task_files sharer
		WHERE sharer.repo_key = own.repo_key AND sharer.path = own.path
		AND sharer.is_open = TRUE AND sharer.task_id <> own.task_id ORDER BY sharer.task_id LIMIT ?)`
	db := s.read(ctx)
	join := "JOIN task_files other ON other.path = own.path AND other.task_id IN " + sharers
	if onPostgres(db) {
		join = "CROSS JOIN LATERAL " + sharers + " other"
	}
	err := db.Raw(`SELECT shared.*, tasks.head_ref, tasks.pull_request FROM (
			SELECT own.task_id AS own, other.task_id, MIN(own.path) AS path, COUNT(*) AS files
			FROM task_files own `+join+`
			WHERE own.task_id IN ? GROUP BY own.task_id, other.task_id
		) shared JOIN tasks ON tasks.id = shared.task_id WHERE tasks.head_sha <> ''
		ORDER BY files DESC, tasks.created_at`,
		task.MaxOverlapFlags+1, ids).Scan(&rows).Error
	shared := map[string][]task.SharedFiles{}
	for _, row := range rows {
		shared[row.Own] = append(shared[row.Own], row.Other)
	}
	for i, t := range tasks {
		tasks[i].Flags = slices.Concat(t.Flags, task.OverlapFlags(shared[t.ID]))
	}
	return err
}

// WithOverlaps is FlagOverlaps for one task.
func (s *Store) WithOverlaps(ctx context.Context, t task.Task) (task.Task, error) {
	tasks := []task.Task{t}
	err := s.FlagOverlaps(ctx, tasks)
	return tasks[0], err
}

// QueueWithOverlaps is like Queue, and also calls FlagOverlaps on the tasks that it returns.
func (s *Store) QueueWithOverlaps(ctx context.Context, f TaskFilter) (Queue, error) {
	queue, err := s.Queue(ctx, f)
	if err != nil {
		return queue, err
	}
	for _, page := range queue.Lanes {
		if err := s.FlagOverlaps(ctx, page.Tasks); err != nil {
			return queue, err
		}
	}
	return queue, nil
}
