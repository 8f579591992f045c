package store

import (
	"context"
	"time"

	"github.com/handoff/handoff/internal/task"
)

// Publication is a stored request to change something on the remote. A task's publications run in order, one at a time.
type Publication struct {
	ID     int64
	TaskID string
	Kind   task.Publish
	// Tries counts the attempts that failed, other than for a rate limit or an outage.
	Tries     int
	Created   int64 `gorm:"column:created_at"`
	NotBefore int64
}

// Age is the time since the publication was stored.
func (p Publication) Age() time.Duration { return time.Since(time.UnixMilli(p.Created)) }

// Wait is the time until the publication may be tried again.
func (p Publication) Wait() time.Duration { return time.Until(time.UnixMilli(p.NotBefore)) }

// addPublication queues a publication after the task's others. It replaces a pending one of the same kind, because a
// publication always publishes the task's state at the time that it runs.
func (tx *transaction) addPublication(taskID string, kind task.Publish) error {
	if err := tx.Delete(&Publication{}, "task_id = ? AND kind = ?", taskID, kind).Error; err != nil {
		return err
	}
	if err := tx.Create(&Publication{TaskID: taskID, Kind: kind, Created: tx.now.UnixMilli()}).Error; err != nil {
		return err
	}
	return tx.scheduleBy(Job{Kind: SyncJob, Subject: taskID}, tx.now)
}

// Publications returns a task's pending publications, in order.
func (s *Store) Publications(ctx context.Context, taskID string) (pending []Publication, err error) {
	err = s.read(ctx).Where("task_id = ?", taskID).Order("id").Find(&pending).Error
	return pending, err
}

// FinishPublication removes a publication that was carried out.
func (l *Lease) FinishPublication(ctx context.Context, p Publication) error {
	return l.write(ctx, func(tx *transaction, t task.Task) error {
		if err := tx.auditPublication(t, p.Kind); err != nil {
			return err
		}
		return tx.Delete(&Publication{}, p.ID).Error
	})
}

// auditPublication records a publication in the audit log, unless the same entry was already made in the task's current
// phase.
func (tx *transaction) auditPublication(t task.Task, kind task.Publish) error {
	action, changedGitHub := t.Published(kind)
	if !changedGitHub {
		return nil
	}
	var repeats int64
	err := AuditFilter{TaskID: t.ID, Action: action.Name, From: t.PhaseSince}.on(tx.Model(&auditRow{})).
		Where("detail = ?", action.Detail).Count(&repeats).Error
	if err != nil {
		return err
	}
	if repeats == 0 {
		tx.auditTask(t, action)
	}
	return nil
}

// DropPublication removes a publication that no longer applies, or was given up.
func (l *Lease) DropPublication(ctx context.Context, p Publication) error {
	return l.write(ctx, func(tx *transaction, _ task.Task) error { return tx.Delete(&Publication{}, p.ID).Error })
}

// PostponePublication stores a publication's count of tries, and delays its next attempt.
func (l *Lease) PostponePublication(ctx context.Context, p Publication, wait time.Duration) error {
	return l.write(ctx, func(tx *transaction, _ task.Task) error {
		return tx.Model(&p).Updates(columns{"tries": p.Tries, "not_before": tx.now.Add(wait).UnixMilli()}).Error
	})
}
