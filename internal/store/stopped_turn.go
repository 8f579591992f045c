package store

import (
	"context"
	"errors"
	"strconv"
	"time"

	"gorm.io/gorm"

	"github.com/handoff/handoff/internal/live"
	"github.com/handoff/handoff/internal/task"
)

// stoppedWorkerGrace is the longest that a task's next session waits for the worker that was stopped.
// Until that worker stands down, the end of the wait is the payload of the session's job.
const stoppedWorkerGrace = 5 * time.Second

// endSession revokes the task's lease. Only a worker that a stop took it from is waited for.
func (tx *transaction) endSession(t task.Task) error {
	job := Job{Kind: SessionJob, Subject: t.ID}
	until := ""
	if t.Phase == task.Stopped {
		until = strconv.FormatInt(tx.now.Add(stoppedWorkerGrace).UnixMilli(), 10)
	}
	if err := job.row(tx.DB).
		Update("payload", gorm.Expr("CASE WHEN lease_until IS NULL THEN '' ELSE ? END", until)).
		Error; err != nil {
		return err
	}
	return tx.revoke(job)
}

// runSession schedules the task's session, for when no stopped worker is waited for.
func (tx *transaction) runSession(t task.Task, after time.Duration) error {
	job := Job{Kind: SessionJob, Subject: t.ID}
	until, err := waitedUntil(job.row(tx.DB))
	if err != nil {
		return err
	}
	if err := tx.scheduleAt(job, time.UnixMilli(max(until, tx.now.Add(after).UnixMilli()))); err != nil {
		return err
	}
	return job.row(tx.DB).Update("line", lineOf(t).key()).Error
}

// waitedUntil returns 0 if the row has no stopped worker.
func waitedUntil(row *gorm.DB) (int64, error) {
	var payloads []string
	if err := row.Where("payload <> ''").Pluck("payload", &payloads).Error; err != nil || len(payloads) == 0 {
		return 0, err
	}
	return strconv.ParseInt(payloads[0], 10, 64)
}

// SaveStoppedTurn is the one write that a revoked lease may make: the end of a turn that a stop overtook.
func (l *Lease) SaveStoppedTurn(ctx context.Context, p Progress) error {
	p.Fact = task.TurnKept{}
	_, err := l.save(ctx, p, l.writeOnceStopped)
	return err
}

// StandDown says that the worker has nothing more to store. If it was stopped, the next session can then begin.
func (l *Lease) StandDown(ctx context.Context) error {
	err := l.writeOnceStopped(ctx, func(*transaction, task.Task) error { return nil })
	if errors.Is(err, ErrLeaseLost) {
		return nil
	}
	return err
}

// writeOnceStopped needs the fence to have been raised just once, by a stop, so no worker, rewind or
// earlier call has touched the session since. It ends the wait.
func (l *Lease) writeOnceStopped(ctx context.Context, body func(*transaction, task.Task) error) error {
	return l.store.write(ctx, func(tx *transaction) error {
		current, err := tx.lockTask(l.Subject)
		if err != nil {
			return err
		}
		stopped := func() *gorm.DB { return l.row(tx.DB).Where("fence = ? AND payload <> ''", l.Fence+1) }
		until, err := waitedUntil(stopped())
		if err != nil {
			return err
		}
		runAt := gorm.Expr("CASE WHEN run_at = ? THEN ? ELSE run_at END", until, min(until, tx.now.UnixMilli()))
		if err := touched(
			stopped().Updates(columns{"fence": l.Fence + 2, "payload": "", "run_at": runAt}), ErrLeaseLost,
		); err != nil {
			return err
		}
		tx.topics = append(tx.topics, live.Sessions)
		return body(tx, current)
	})
}
