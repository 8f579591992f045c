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

// Stopping a task revokes its lease at once, but the worker may be in the middle of saving a finished turn. So that the
// turn is not lost, the stopped worker is allowed one more write:
//
//  1. The stop raises the job's fence by one, and stores a deadline in the job's payload (endSession).
//  2. The task's next session is not due before that deadline (runSession).
//  3. The stopped worker makes its write, which raises the fence again, clears the deadline and lets the next session
//     start at once (writeAfterStop). If the worker is dead, the deadline simply passes.
//
// Every claim, revocation and expiry raises the fence. A fence that is exactly one above the lease's, together with a
// deadline, therefore proves that the stop is the only thing that has happened to the job.

// stoppedWorkerGrace is the longest that a task's next session waits for the worker that was stopped.
const stoppedWorkerGrace = 5 * time.Second

// fenceAfterStop is the job's fence if the lease was revoked once, and nothing has happened to the job since.
func (l *Lease) fenceAfterStop() int64 { return l.Fence + 1 }

// fenceAfterLastWrite is the job's fence once the stopped worker has made its one write. A second write is refused.
func (l *Lease) fenceAfterLastWrite() int64 { return l.fenceAfterStop() + 1 }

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

// setStopDeadline stores a deadline if the task was stopped while a worker held its lease. Otherwise it clears any
// earlier deadline.
func (tx *transaction) setStopDeadline(job Job, t task.Task) error {
	deadline := ""
	if t.Phase == task.Stopped {
		deadline = strconv.FormatInt(tx.now.Add(stoppedWorkerGrace).UnixMilli(), 10)
	}
	ifLeased := gorm.Expr("CASE WHEN lease_until IS NULL THEN '' ELSE ? END", deadline)
	return job.row(tx.DB).Update("payload", ifLeased).Error
}

// SaveStoppedTurn stores a turn that finished just as the task was stopped. It is the one write that a revoked lease
// may make.
func (l *Lease) SaveStoppedTurn(ctx context.Context, p Progress) error {
	p.Fact = task.TurnKept{}
	_, err := l.save(ctx, p, l.writeAfterStop)
	return err
}

// FinishWrites reports that the worker has nothing more to store. If its task was stopped, the next session need not
// wait
// any longer.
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
		current, err := tx.lockTask(l.Subject)
		if err != nil {
			return err
		}
		stopped := func() *gorm.DB { return l.row(tx.DB).Where("fence = ? AND payload <> ''", l.fenceAfterStop()) }
		deadline, err := stopDeadline(stopped())
		if err != nil {
			return err
		}
		// A next session that was only waiting for the deadline becomes due now.
		runAt := gorm.Expr("CASE WHEN run_at = ? THEN ? ELSE run_at END", deadline, min(deadline, tx.now.UnixMilli()))
		updated := stopped().Updates(columns{"fence": l.fenceAfterLastWrite(), "payload": "", "run_at": runAt})
		if err := touched(updated, ErrLeaseLost); err != nil {
			return err
		}
		tx.topics = append(tx.topics, live.Sessions)
		return body(tx, current)
	})
}
