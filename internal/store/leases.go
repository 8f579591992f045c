package store

import (
	"context"
	"errors"
	"time"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/handoff/handoff/internal/live"
	"github.com/handoff/handoff/internal/task"
)

var (
	// ErrNotDue means that a delivered job has nothing to do, or that another worker has it.
	ErrNotDue = errors.New("the job is not due")
	// ErrLeaseLost means that the job was stopped or given to another worker. Nothing was written.
	ErrLeaseLost = errors.New("the lease was lost")

	errWorkerSilent = errors.New("the worker stopped answering")

	forUpdate  = clause.Locking{Strength: clause.LockingStrengthUpdate}
	skipLocked = clause.Locking{Strength: clause.LockingStrengthUpdate, Options: clause.LockingOptionsSkipLocked}
)

type columns = map[string]any

// Lease is one worker's exclusive hold on a job.
type Lease struct {
	Job
	// Fence grows with each claim, revocation and expiry. A write under an old one is refused.
	Fence     int64
	Payload   string
	CreatedAt int64

	store *Store
}

// Age is the time since the job was first stored.
func (l *Lease) Age() time.Duration { return time.Since(time.UnixMilli(l.CreatedAt)) }

// Claim takes a job that is due, for the length of term. A session that comes with a generation must
// still be dispatched under it: a delivery that was given up on no longer counts against any cap.
func (s *Store) Claim(ctx context.Context, job Job, term time.Duration) (*Lease, error) {
	lease := &Lease{store: s}
	err := s.write(ctx, func(tx *transaction) error {
		current := gorm.Expr("TRUE")
		if job.Kind == SessionJob && job.Generation > 0 {
			current = gorm.Expr("generation = ? AND dispatched_at IS NOT NULL", job.Generation)
			tx.topics = append(tx.topics, live.Sessions)
		}
		return touched(tx.Raw(`UPDATE jobs SET fence = fence + 1, lease_until = ?, run_at = NULL, dispatched_at = NULL
			WHERE kind = ? AND subject = ? AND run_at <= ? AND lease_until IS NULL AND ?
			RETURNING kind, subject, generation, fence, payload, created_at`,
			tx.now.Add(term).UnixMilli(), job.Kind, job.Subject, tx.now.UnixMilli(), current).Scan(lease), ErrNotDue)
	})
	lease.store = s
	return lease, err
}

func (l *Lease) held(db *gorm.DB) *gorm.DB {
	return l.row(db).Where("fence = ? AND lease_until IS NOT NULL", l.Fence)
}

// Renew extends the lease to term from now.
func (l *Lease) Renew(ctx context.Context, term time.Duration) error {
	return l.store.write(ctx, func(tx *transaction) error {
		return touched(l.held(tx.DB).Update("lease_until", tx.now.Add(term).UnixMilli()), ErrLeaseLost)
	})
}

// Release gives the job up. If again is positive, it runs once more within that time.
func (l *Lease) Release(ctx context.Context, again time.Duration) error {
	return l.store.write(ctx, func(tx *transaction) error {
		if err := touched(l.held(tx.DB).Update("lease_until", nil), ErrLeaseLost); err != nil {
			return err
		}
		if again > 0 {
			return tx.scheduleBy(l.Job, tx.now.Add(again))
		}
		tx.topics = append(tx.topics, l.topic()) // It may have been scheduled while it was held.
		return nil
	})
}

// RevocationTopic fires on the hub when the job's lease is taken away.
func (j Job) RevocationTopic() string { return "revoked/" + string(j.Kind) + "/" + j.Subject }

func (tx *transaction) revoke(job Job) error {
	tx.topics = append(tx.topics, job.RevocationTopic(), job.topic())
	return job.row(tx.DB).
		Updates(columns{"fence": gorm.Expr("fence + 1"), "lease_until": nil, "run_at": nil, "dispatched_at": nil}).Error
}

// ExpireLeases takes back the jobs of workers that went silent, and returns how many it took.
func (s *Store) ExpireLeases(ctx context.Context) (int, error) {
	var silent []Job
	if err := s.read(ctx).
		Table("jobs").
		Where("lease_until < ?", time.Now().UnixMilli()).
		Find(&silent).
		Error; err != nil {
		return 0, err
	}
	taken := 0
	for _, job := range silent {
		switch err := s.write(ctx, func(tx *transaction) error { return tx.expire(job) }); {
		case err == nil:
			taken++
		case !errors.Is(err, ErrNotDue):
			return taken, err
		}
	}
	return taken, nil
}

func (tx *transaction) expire(job Job) (err error) {
	var current task.Task
	if job.Kind == SessionJob {
		current, err = tx.lockTask(job.Subject)
		if err != nil {
			return err
		}
	}
	expired := job.row(tx.DB).
		Where("lease_until < ?", tx.now.UnixMilli()).
		Updates(columns{"fence": gorm.Expr("fence + 1"), "lease_until": nil})
	if err := touched(expired, ErrNotDue); err != nil {
		return err // Renewed just in time, or taken by another node's sweeper.
	}
	if job.Kind != SessionJob {
		return tx.scheduleBy(job, tx.now)
	}
	if err := job.row(tx.DB).
		Update("payload", "").
		Error; err != nil { // An earlier stop must not admit this worker's late write.
		return err
	}
	_, err = tx.move(current, task.Faulted{Err: errWorkerSilent, Silent: true})
	if errors.Is(err, task.ErrStale) {
		return nil
	}
	return err
}
