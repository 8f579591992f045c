package store

import (
	"context"
	"errors"
	"time"

	"gorm.io/gorm"

	"github.com/handoff/handoff/internal/task"
)

// ErrAtCap means that a repository is at its cap on unreviewed work, or that older tasks will get the free slots.
var ErrAtCap = errors.New("the repository is at its cap on unreviewed work")

// Admit lets the lease's task start under its repository's cap on unreviewed pull requests, or returns ErrAtCap.
func (l *Lease) Admit(ctx context.Context, limit int) error {
	return l.write(ctx, func(tx *transaction, t task.Task) error {
		key := repoKey(t.Repo)
		created := t.CreatedAt.UnixMilli()
		if err := tx.lockRepositoryOf(t); err != nil {
			return err
		}
		// Count the admitted tasks, the older tasks that are waiting, and the tasks whose interrupted work is still
		// being saved. That work is about to become a pull request, so it keeps its slot.
		var ahead int
		err := tx.Raw(`SELECT COUNT(*) FROM (
			SELECT task_id FROM outcomes
			WHERE repo_key = ? AND place <> '' AND (place = ? OR (created_at, task_id) < (?, ?))
			UNION SELECT id FROM tasks WHERE repo_key = ? AND id <> ?
			AND id IN (SELECT task_id FROM publications WHERE kind = ?)) AS ahead`,
			key, task.Counted, created, t.ID, key, t.ID, task.SaveWork).Scan(&ahead).Error
		if err != nil {
			return err
		}
		if ahead >= limit {
			return ErrAtCap
		}
		if _, err := tx.move(t, task.Admitted{}); err != nil {
			return err
		}
		return tx.wakeOldestWaiting(key)
	})
}

func (tx *transaction) waiting() *gorm.DB {
	return tx.Model(&outcomeRow{}).Where("waits").Order("created_at, task_id")
}

// wakeOldestWaiting wakes the oldest task that waits for the repository's cap. If that task is admitted, it wakes the
// next.
func (tx *transaction) wakeOldestWaiting(key string) error {
	return tx.wake(tx.waiting().Where("repo_key = ? AND place = ?", key, task.AwaitsAdmission).Limit(1))
}

// WakeWaiting makes the tasks that wait for a budget, the cap, a price or a model check again now.
func (s *Store) WakeWaiting(ctx context.Context) error {
	return s.write(ctx, func(tx *transaction) error { return tx.wake(tx.waiting()) })
}

// wake makes the tasks' sessions due, oldest first. It skips a job whose row is locked, because waiting could deadlock.
// That is safe, since every waiting task also checks again periodically.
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
