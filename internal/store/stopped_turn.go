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

// Stopping a task revokes its lease at once, but the worker may have files that no checkpoint holds yet. So that they
// are not lost, the stopped worker is allowed one more write:
//
//  1. The stop raises the job's fence by one, and stores the end of the lease as a deadline in the job's payload.
//  2. Until that deadline the task's next session is not due (runSession), and no revision is stored (Revise).
//  3. The stopped worker moves the deadline on for as long as it is saving (RenewAfterStop).
//  4. It makes its write, which raises the fence again, clears the deadline and lets the next session start at once
//     (writeAfterStop). If the worker is dead, the deadline simply passes.
//
// Every claim, revocation and expiry raises the fence. A fence that is exactly one above the lease's, together with a
// deadline, therefore proves that no other worker has had the job since the stop.

// stoppedWorkerPoll is how often AwaitStoppedWorker looks, in case a notice was lost or the worker died.
const stoppedWorkerPoll = 250 * time.Millisecond

// fenceAfterStop is the job's fence if the lease was revoked, and nothing has happened to the job since.
func (l *Lease) fenceAfterStop() int64 { return l.Fence + 1 }

// fenceAfterLastWrite is the job's fence once the stopped worker has made its one write. A second write is refused.
func (l *Lease) fenceAfterLastWrite() int64 { return l.fenceAfterStop() + 1 }

// stopped selects the job's row only while this lease may make its one write after a stop.
func (l *Lease) stopped(db *gorm.DB) *gorm.DB {
	return l.row(db).Where("fence = ? AND payload <> ''", l.fenceAfterStop())
}

// stopDeadline returns the deadline for a stopped worker's write, in Unix milliseconds, or 0 if the job has none.
func stopDeadline(job *gorm.DB) (int64, error) {
	var payloads []string
	if err := job.Where("payload <> ''").Pluck("payload", &payloads).Error; err != nil {
		return 0, err
	}
	if len(payloads) == 0 {
		return 0, nil
	}
	return strconv.ParseInt(payloads[0], 10, 64)
}

// setStopDeadline stores a deadline if the task was stopped while a worker held its lease. A further stop leaves that
// deadline as it is, and any other end of the session clears it.
func (tx *transaction) setStopDeadline(job Job, t task.Task) error {
	if t.Phase != task.Stopped {
		return job.row(tx.DB).Update("payload", "").Error
	}
	return tx.allowLastWrite(job)
}

// allowLastWrite stores the deadline for the worker whose lease is about to be revoked.
func (tx *transaction) allowLastWrite(job Job) error {
	return job.row(tx.DB).Update("payload", gorm.Expr("COALESCE(CAST(lease_until AS TEXT), payload)")).Error
}

// RenewAfterStop makes the task wait for this stopped worker until term from now. It returns ErrLeaseLost if the worker
// may write nothing more.
func (l *Lease) RenewAfterStop(ctx context.Context, term time.Duration) error {
	return l.store.write(ctx, func(tx *transaction) error {
		if _, err := l.lockTask(tx); err != nil {
			return err
		}
		deadline := tx.now.Add(term).UnixMilli()
		// A session that was dispatched because the old deadline had passed goes ahead.
		runAt := gorm.Expr("CASE WHEN run_at < ? AND dispatched_at IS NULL THEN ? ELSE run_at END", deadline, deadline)
		renewed := l.stopped(tx.DB).Updates(columns{"payload": strconv.FormatInt(deadline, 10), "run_at": runAt})
		return touched(renewed, ErrLeaseLost)
	})
}

// MayWrite reports whether the lease is still held, or may still make its one write after a stop.
func (l *Lease) MayWrite(ctx context.Context) (bool, error) {
	var rows int64
	err := l.heldOrStopped(l.store.read(ctx)).Count(&rows).Error
	return rows > 0, err
}

func (l *Lease) heldOrStopped(db *gorm.DB) *gorm.DB {
	return l.row(db).
		Where("(fence = ? AND lease_until IS NOT NULL OR fence = ? AND payload <> '')", l.Fence, l.fenceAfterStop())
}

// AwaitStoppedWorker returns once no stopped worker is saving the task's files.
func (s *Store) AwaitStoppedWorker(ctx context.Context, taskID string) error {
	job := Job{Kind: SessionJob, Subject: taskID}
	finished := s.Hub.Watch(job.RevocationTopic(), 0)
	defer finished.Stop()
	for {
		deadline, err := stopDeadline(job.row(s.read(ctx)))
		if err != nil || deadline <= time.Now().UnixMilli() {
			return err
		}
		select {
		case <-finished.Changed:
		case <-time.After(stoppedWorkerPoll):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// excludeStoppedWorker is for a change to a locked task's files. It returns task.ErrStale while a stopped worker is
// saving. A worker that has missed its deadline loses its write, which would overwrite the change.
func (tx *transaction) excludeStoppedWorker(taskID string) error {
	job := Job{Kind: SessionJob, Subject: taskID}
	deadline, err := stopDeadline(job.row(tx.DB))
	if err != nil || deadline == 0 {
		return err
	}
	if deadline > tx.now.UnixMilli() {
		return task.ErrStale
	}
	return job.row(tx.DB).Update("payload", "").Error
}

// SaveStoppedTurn stores the turn that a stop interrupted. It is the one write that a revoked lease may make.
func (l *Lease) SaveStoppedTurn(ctx context.Context, p Progress) error {
	p.Fact = task.TurnKept{}
	_, err := l.save(ctx, p, l.writeAfterStop)
	return err
}

// FinishWrites reports that the worker has nothing more to store. If its task was stopped, the next session need not
// wait any longer.
func (l *Lease) FinishWrites(ctx context.Context) error {
	err := l.writeAfterStop(ctx, func(*transaction, task.Task) error { return nil })
	if errors.Is(err, ErrLeaseLost) {
		return nil
	}
	return err
}

// writeAfterStop runs body as the stopped worker's one write. It returns ErrLeaseLost if the lease was not revoked by
// a stop, or if anything else has happened to the job since.
func (l *Lease) writeAfterStop(ctx context.Context, body func(*transaction, task.Task) error) error {
	return l.store.write(ctx, func(tx *transaction) error {
		current, err := l.lockTask(tx)
		if err != nil {
			return err
		}
		deadline, err := stopDeadline(l.stopped(tx.DB))
		if err != nil {
			return err
		}
		// A next session that was only waiting for the deadline becomes due now.
		runAt := gorm.Expr("CASE WHEN run_at = ? THEN ? ELSE run_at END", deadline, min(deadline, tx.now.UnixMilli()))
		updated := l.stopped(tx.DB).Updates(columns{"fence": l.fenceAfterLastWrite(), "payload": "", "run_at": runAt})
		if err := touched(updated, ErrLeaseLost); err != nil {
			return err
		}
		tx.topics = append(tx.topics, live.Sessions, l.RevocationTopic())
		return body(tx, current)
	})
}
