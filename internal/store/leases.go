package store

import (
	"context"
	"errors"
	"time"

	"gorm.io/gorm"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/live"
	"github.com/handoff/handoff/internal/task"
)

var (
	// ErrNotDue means that a delivered job has nothing to do, or that another worker has it.
	ErrNotDue = errors.New("the job is not due")
	// ErrLeaseLost means that the job was stopped or given to another worker. Nothing was written.
	ErrLeaseLost = errors.New("the lease was lost")

	errWorkerSilent = errors.New("the worker stopped answering")
)

// Lease is one worker's exclusive hold on a job.
type Lease struct {
	Job
	// Fence is the job's fencing number at the time of the claim. Each claim, revocation and expiry raises the number,
	// and a write under an older number is refused.
	Fence     int64
	Payload   string
	CreatedAt int64

	store *Store
}

// Age is the time since the job was first stored.
func (l *Lease) Age() time.Duration { return time.Since(time.UnixMilli(l.CreatedAt)) }

// Claim takes the lease on a due job for the length of term. A session must still be dispatched under the generation
// that was delivered: once the sweeper gives a delivery up, it no longer counts against any cap, so running it could
// exceed the cap.
func (s *Store) Claim(ctx context.Context, job Job, term time.Duration) (*Lease, error) {
	lease := &Lease{store: s}
	err := s.write(ctx, func(tx *transaction) error {
		current := gorm.Expr("TRUE")
		if job.Kind == SessionJob && job.Generation > 0 {
			current = gorm.Expr("generation = ? AND dispatched_at IS NOT NULL", job.Generation)
			tx.topics = append(tx.topics, live.Sessions)
		}
		now := tx.now.UnixMilli()
		claimed := tx.Raw(`UPDATE jobs SET fence = fence + 1, lease_until = ?, run_at = NULL, dispatched_at = NULL
			WHERE kind = ? AND subject = ? AND run_at <= ? AND lease_until IS NULL AND ?
			RETURNING kind, subject, generation, fence, payload, created_at`,
			tx.now.Add(term).UnixMilli(), job.Kind, job.Subject, now, current)
		return touched(claimed.Scan(lease), ErrNotDue)
	})
	lease.store = s
	return lease, err
}

// held selects the job's row only while this lease is still valid.
func (l *Lease) held(db *gorm.DB) *gorm.DB {
	return l.row(db).Where("fence = ? AND lease_until IS NOT NULL", l.Fence)
}

// Confirm returns ErrLeaseLost unless the lease is still held. Call it before an effect outside the database, such as a
// write to GitHub, which cannot check the fence itself.
func (l *Lease) Confirm(ctx context.Context) error {
	var fences []int64
	return touched(l.held(l.store.read(ctx)).Pluck("fence", &fences), ErrLeaseLost)
}

// Renew extends the lease to term from now.
func (l *Lease) Renew(ctx context.Context, term time.Duration) error {
	return l.store.write(ctx, func(tx *transaction) error {
		return touched(l.held(tx.DB).Update("lease_until", tx.now.Add(term).UnixMilli()), ErrLeaseLost)
	})
}

// Release gives up the lease. If again is positive, the job runs again within that time.
func (l *Lease) Release(ctx context.Context, again time.Duration) error {
	return l.store.write(ctx, func(tx *transaction) error {
		if err := touched(l.held(tx.DB).Update("lease_until", nil), ErrLeaseLost); err != nil {
			return err
		}
		if again > 0 {
			return tx.scheduleBy(l.Job, tx.now.Add(again))
		}
		tx.topics = append(tx.topics, l.topic()) // The job may have been scheduled again while it ran.
		return nil
	})
}

// RevocationTopic is the hub's topic that fires when the job's lease is revoked.
func (j Job) RevocationTopic() string { return "revoked/" + string(j.Kind) + "/" + j.Subject }

// revoke takes away the job's lease, and cancels any run that is scheduled.
func (tx *transaction) revoke(job Job) error {
	tx.topics = append(tx.topics, job.RevocationTopic(), job.topic())
	// With no lease to revoke the fence stays, so that a second stop does not refuse the stopped worker's write.
	fence := gorm.Expr("CASE WHEN lease_until IS NULL THEN fence ELSE fence + 1 END")
	return job.row(tx.DB).
		Updates(columns{"fence": fence, "lease_until": nil, "run_at": nil, "dispatched_at": nil}).
		Error
}

// ExpireLeases takes back the jobs whose workers stopped renewing their leases, and returns how many it took.
func (s *Store) ExpireLeases(ctx context.Context) (int, error) {
	var silent []Job
	expired := s.read(ctx).Table("jobs").Where("lease_until < ?", time.Now().UnixMilli())
	if err := expired.Find(&silent).Error; err != nil {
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

// expire takes back one expired lease. A session's task records a fault, which decides when it runs again. Any other
// job is due at once.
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
	// Clear the deadline of any earlier stop. Otherwise this expiry would look like a stop, and allow a late write.
	if err := job.row(tx.DB).Update("payload", "").Error; err != nil {
		return err
	}
	if current.Phase == task.Working {
		lost := event.SessionWarning{WarningType: event.WarningWorkerLost, Message: "The worker stopped answering."}
		if _, err := tx.appendEvents(current.ID, []event.Event{event.New(lost)}); err != nil {
			return err
		}
	}
	_, err = tx.move(current, task.Faulted{Err: errWorkerSilent})
	if errors.Is(err, task.ErrStale) {
		return nil
	}
	return err
}
