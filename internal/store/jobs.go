package store

import (
	"context"
	"database/sql"
	"time"

	"gorm.io/gorm"

	"github.com/handoff/handoff/internal/live"
)

// JobKind says what a job does with its subject.
type JobKind string

// The kinds of job.
const (
	// SessionJob runs a task's agent and its repository's checks.
	SessionJob JobKind = "session"
	// SyncJob runs a task's publications, and reads its checks and pull request on GitHub.
	SyncJob JobKind = "sync"
	// OutageJob keeps the issues that a repository's tasks share up to date, and resumes the tasks when it can.
	OutageJob JobKind = "outage"
	// InstallationJob handles a webhook about a change to the App's installations, or to a repository's name. Its
	// payload is the webhook's hint.
	InstallationJob JobKind = "webhook"
	// IssueSyncJob reads one issue or pull request from GitHub, to find new triggers.
	IssueSyncJob JobKind = "look"
	// PollJob finds the issues and pull requests that have changed.
	PollJob JobKind = "poll"
)

// Job identifies a row of the jobs table, which is both the outbox and the record of leases.
type Job struct {
	Kind    JobKind `json:"kind"`
	Subject string  `json:"subject"`
	// Generation counts the times that the job was handed to the broker.
	Generation int64 `json:"generation"`
	// Queue is the broker's queue that a session was dispatched to.
	Queue string `json:"-"`
}

const (
	// isPending selects jobs that are scheduled, and neither dispatched nor running.
	isPending = "run_at IS NOT NULL AND dispatched_at IS NULL AND lease_until IS NULL"
	// isWaiting selects pending jobs, except for sessions and inbound jobs, which are dispatched by their own rules.
	isWaiting = "kind NOT IN ('session', 'look', 'webhook') AND " + isPending
	insertJob = `INSERT INTO jobs (kind, subject, payload, created_at, run_at, generation, fence)
		VALUES (?, ?, ?, ?, ?, 0, 0) ON CONFLICT (kind, subject) `
)

func (j Job) row(db *gorm.DB) *gorm.DB {
	return db.Table("jobs").Where("kind = ? AND subject = ?", j.Kind, j.Subject)
}

// SubjectKind is the key under which the job's subject is logged.
func (j Job) SubjectKind() string {
	if j.Kind == SessionJob || j.Kind == SyncJob {
		return "task"
	}
	return "subject"
}

// topic is the hub's topic that wakes the relays for this kind of job.
func (j Job) topic() string {
	if j.Kind == SessionJob {
		return live.Sessions
	}
	return live.Jobs
}

func (tx *transaction) insertJob(job Job, payload string, at time.Time, onConflict string) *gorm.DB {
	tx.topics = append(tx.topics, job.topic())
	return tx.Exec(insertJob+onConflict, job.Kind, job.Subject, payload, tx.now.UnixMilli(), at.UnixMilli())
}

// scheduleAt sets the time of the job's next run, replacing any earlier or later one.
func (tx *transaction) scheduleAt(job Job, at time.Time) error {
	return tx.insertJob(job, "", at, "DO UPDATE SET run_at = excluded.run_at, dispatched_at = NULL").Error
}

// scheduleBy makes the job run no later than the given time. An earlier run stays as it is.
func (tx *transaction) scheduleBy(job Job, at time.Time) error {
	return tx.insertJob(job, "", at,
		"DO UPDATE SET run_at = excluded.run_at WHERE jobs.run_at IS NULL OR jobs.run_at > excluded.run_at").Error
}

// SyncSoon schedules the task's sync job, which reads its pull request and checks from GitHub.
func (s *Store) SyncSoon(ctx context.Context, taskID string) error {
	job := Job{Kind: SyncJob, Subject: taskID}
	return s.write(ctx, func(tx *transaction) error { return tx.scheduleBy(job, tx.now) })
}

// AddDelivery stores a webhook for a worker to handle. A repeated delivery is handled again, which is harmless because
// the worker only rereads GitHub.
func (s *Store) AddDelivery(ctx context.Context, id string, payload []byte) error {
	const replace = "DO UPDATE SET run_at = excluded.run_at, created_at = excluded.created_at, " +
		"payload = excluded.payload"
	return s.write(ctx, func(tx *transaction) error {
		return tx.insertJob(Job{Kind: InstallationJob, Subject: id}, string(payload), tx.now, replace).Error
	})
}

// NextRun returns when Dispatch will next have a job, and false if it knows of none.
func (s *Store) NextRun(ctx context.Context) (time.Time, bool, error) {
	capacity, err := inboundCapacity(s.read(ctx))
	if err != nil {
		return time.Time{}, false, err
	}
	var at sql.NullInt64
	earliest := `SELECT MIN(run_at) FROM (
		SELECT MIN(run_at) AS run_at FROM jobs WHERE ` + isWaiting + `
		UNION ALL SELECT MIN(run_at) FROM ` + inboundTable(s.reader) + ` WHERE ` + isInbound + ` AND ?) earliest`
	err = s.read(ctx).Raw(earliest, capacity > 0).Scan(&at).Error
	return time.UnixMilli(at.Int64), at.Valid, err
}

// Dispatch marks the due jobs other than sessions as handed to the broker, and returns them oldest first, with the
// inbound jobs last.
func (s *Store) Dispatch(ctx context.Context) (jobs []Job, err error) {
	err = s.write(ctx, func(tx *transaction) error {
		capacity, err := inboundCapacity(tx.DB)
		if err != nil {
			return err
		}
		jobs, err = tx.dueJobs("jobs", isWaiting, maxBatch)
		if err != nil {
			return err
		}
		inbound, err := tx.dueJobs(inboundTable(tx.DB), isInbound, capacity)
		if err != nil {
			return err
		}
		jobs = append(jobs, inbound...)
		for i := range jobs {
			if err := tx.markDispatched(&jobs[i]); err != nil {
				return err
			}
		}
		return nil
	})
	return jobs, err
}

func (tx *transaction) dueJobs(table, condition string, limit int) (jobs []Job, err error) {
	// Skipping locked rows keeps relays on several nodes from blocking each other, or a task's write.
	err = tx.Table(table).Clauses(skipLocked).Where(condition).Where("run_at <= ?", tx.now.UnixMilli()).
		Order("run_at").Limit(limit).Find(&jobs).Error
	return jobs, err
}

func (tx *transaction) markDispatched(job *Job) error {
	job.Generation++
	return job.row(tx.DB).
		Updates(columns{"dispatched_at": tx.now.UnixMilli(), "generation": job.Generation, "queue": job.Queue}).
		Error
}

// Unclaimed returns the jobs that were dispatched before the given time and that no worker has taken.
func (s *Store) Unclaimed(ctx context.Context, before time.Time) (jobs []Job, err error) {
	err = s.read(ctx).Table("jobs").Where("dispatched_at < ?", before.UnixMilli()).Find(&jobs).Error
	return jobs, err
}

// Undispatch returns a job to the outbox, after the broker has lost its delivery.
func (s *Store) Undispatch(ctx context.Context, job Job) error {
	return s.write(ctx, func(tx *transaction) error {
		tx.topics = append(tx.topics, job.topic())
		return job.row(tx.DB).Where("generation = ?", job.Generation).Update("dispatched_at", nil).Error
	})
}

// Prune deletes expired sign-in tokens, base results and receipts, workers that are gone, and finished webhook, issue
// and notice jobs that are more than a day old.
func (s *Store) Prune(ctx context.Context) error {
	return s.write(ctx, func(tx *transaction) error {
		if err := tx.Delete(&tokenRow{}, "expires_at < ?", tx.now.UnixMilli()).Error; err != nil {
			return err
		}
		if err := tx.Delete(&baseResultsRow{}, "expires_at < ?", tx.now.UnixMilli()).Error; err != nil {
			return err
		}
		if err := tx.Delete(&receiptRow{}, "expires_at < ?", tx.now.UnixMilli()).Error; err != nil {
			return err
		}
		if err := tx.Delete(&Worker{}, "alive_until < ?", tx.now.UnixMilli()).Error; err != nil {
			return err
		}
		return tx.Exec("DELETE FROM jobs WHERE kind IN ? AND run_at IS NULL AND lease_until IS NULL AND created_at < ?",
			[]JobKind{InstallationJob, IssueSyncJob, NoticeJob}, tx.now.Add(-24*time.Hour).UnixMilli()).Error
	})
}
