package store

import (
	"context"
	"errors"
	"time"

	"gorm.io/gorm"

	"github.com/handoff/handoff/internal/task"
)

// ErrNoPlace means that a repository is at its cap, or that older tasks are due the places that are free.
var ErrNoPlace = errors.New("no place is free")

// Admit gives the lease's task one of its repository's places for unreviewed pull requests.
func (l *Lease) Admit(ctx context.Context, limit int) error {
	return l.write(ctx, func(tx *transaction, t task.Task) error {
		key := repoKey(t.Repo)
		created := t.CreatedAt.UnixMilli()
		if err := tx.Clauses(forUpdate).Select("id").Take(&repositoryRow{}, "name_key = ?", key).Error; err != nil {
			return err
		}
		// Work that was cut short becomes a pull request only once it has been saved, and keeps its place until then.
		var ahead int
		err := tx.Raw(`SELECT COUNT(*) FROM (
			SELECT task_id FROM outcomes WHERE repo_key = ? AND place <> '' AND (place = ? OR (created_at, task_id) < (?, ?))
			UNION SELECT id FROM tasks WHERE repo_key = ? AND id <> ? AND id IN (SELECT task_id FROM publications WHERE kind = ?)) AS ahead`,
			key, task.Counted, created, t.ID, key, t.ID, task.SaveWork).Scan(&ahead).Error
		if err != nil {
			return err
		}
		if ahead >= limit {
			return ErrNoPlace
		}
		if _, err := tx.move(t, task.Admitted{}); err != nil {
			return err
		}
		return tx.wakeNextInLine(key)
	})
}

func (tx *transaction) waiting() *gorm.DB {
	return tx.Model(&outcomeRow{}).Where("waits").Order("created_at, task_id")
}

// wakeNextInLine wakes one task, which wakes the next if it is admitted.
func (tx *transaction) wakeNextInLine(key string) error {
	return tx.wake(tx.waiting().Where("repo_key = ? AND place = ?", key, task.InLine).Limit(1))
}

// WakeWaiting has the tasks that wait for a budget, a place, a price or a model look again now.
func (s *Store) WakeWaiting(ctx context.Context) error {
	return s.write(ctx, func(tx *transaction) error { return tx.wake(tx.waiting()) })
}

// wake makes the jobs due in the order of their tasks' age. It skips a job that someone is writing,
// as waiting for that could deadlock, and every task that waits also looks again by itself.
func (tx *transaction) wake(waiting *gorm.DB) error {
	var ids []string
	if err := waiting.Pluck("task_id", &ids).Error; err != nil {
		return err
	}
	for i, id := range ids {
		job := Job{Kind: SessionJob, Subject: id}
		due := tx.now.Add(time.Duration(i-len(ids)) * time.Millisecond)
		var free []Job
		if err := job.row(tx.DB).Clauses(skipLocked).Find(&free).Error; err != nil {
			return err
		}
		if len(free) > 0 {
			if err := tx.scheduleBy(job, due); err != nil {
				return err
			}
		}
	}
	return nil
}
