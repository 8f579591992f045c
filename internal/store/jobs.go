package store

import (
	"cmp"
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
	// OutageJob keeps a repository's outage issue up to date.
	OutageJob JobKind = "outage"
	// WebhookJob tells a worker of one delivery.
	WebhookJob JobKind = "webhook"
	// LookJob reads one issue or pull request for triggers.
	LookJob JobKind = "look"
	// PollJob finds the issues and pull requests that have changed.
	PollJob JobKind = "poll"
)

// Job names a row of the outbox.
type Job struct {
	Kind    JobKind `json:"kind"`
	Subject string  `json:"subject"`
	// Generation counts the times that the job was handed to the broker.
	Generation int64 `json:"generation"`
	// Queue is the broker's queue that a session was dispatched to.
	Queue string `json:"-"`
}

const (
	isPending = "run_at IS NOT NULL AND dispatched_at IS NULL AND lease_until IS NULL"
	// isWaiting leaves out sessions, which wait in lines, and inbound jobs.
	isWaiting = "kind NOT IN ('session', 'look', 'webhook') AND " + isPending
	insertJob = `INSERT INTO jobs (kind, subject, payload, created_at, run_at, generation, fence)
		VALUES (?, ?, ?, ?, ?, 0, 0) ON CONFLICT (kind, subject) `
)

func (j Job) row(db *gorm.DB) *gorm.DB {
	return db.Table("jobs").Where("kind = ? AND subject = ?", j.Kind, j.Subject)
}

// topic wakes the relays that dispatch the job.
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

// scheduleAt replaces the job's next run.
func (tx *transaction) scheduleAt(job Job, at time.Time) error {
	return tx.insertJob(job, "", at, "DO UPDATE SET run_at = excluded.run_at, dispatched_at = NULL").Error
}

// scheduleBy has the job run no later than the given time.
func (tx *transaction) scheduleBy(job Job, at time.Time) error {
	return tx.insertJob(job, "", at,
		"DO UPDATE SET run_at = excluded.run_at WHERE jobs.run_at IS NULL OR jobs.run_at > excluded.run_at").Error
}

// SyncSoon asks for a look at what GitHub says of a task.
func (s *Store) SyncSoon(ctx context.Context, taskID string) error {
	return s.write(ctx,
		func(tx *transaction) error { return tx.scheduleBy(Job{Kind: SyncJob, Subject: taskID}, tx.now) })
}

// AddDelivery stores a webhook for a worker to follow up. A repeated delivery is followed up again,
// since that only means another look at GitHub.
func (s *Store) AddDelivery(ctx context.Context, id string, payload []byte) error {
	return s.write(ctx, func(tx *transaction) error {
		return tx.insertJob(
			Job{Kind: WebhookJob, Subject: id},
			string(payload),
			tx.now,
			"DO UPDATE SET run_at = excluded.run_at, created_at = excluded.created_at, payload = excluded.payload",
		).Error
	})
}

// NextRun returns when Dispatch will next have a job, and false if it knows of none.
func (s *Store) NextRun(ctx context.Context) (time.Time, bool, error) {
	room, err := inboundRoom(s.read(ctx))
	if err != nil {
		return time.Time{}, false, err
	}
	var at sql.NullInt64
	err = s.read(ctx).Raw("SELECT MIN(run_at) FROM (SELECT MIN(run_at) AS run_at FROM jobs WHERE "+isWaiting+
		" UNION ALL SELECT MIN(run_at) FROM "+jobsByInbound(s.reader)+" WHERE "+isInbound+" AND ?) earliest", room > 0).Scan(&at).Error
	return time.UnixMilli(at.Int64), at.Valid, err
}

// Dispatch marks due jobs other than sessions as handed to the broker, and returns them: oldest first, and inbound ones last.
func (s *Store) Dispatch(ctx context.Context) (jobs []Job, err error) {
	err = s.write(ctx, func(tx *transaction) error {
		room, roomErr := inboundRoom(tx.DB)
		waiting, waitingErr := tx.dueJobs("jobs", isWaiting, maxBatch)
		inbound, inboundErr := tx.dueJobs(jobsByInbound(tx.DB), isInbound, room)
		jobs = append(waiting, inbound...)
		err := cmp.Or(roomErr, waitingErr, inboundErr)
		for i := 0; err == nil && i < len(jobs); i++ {
			err = tx.markDispatched(&jobs[i])
		}
		return err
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

// Undispatch returns a job that the broker has lost to the outbox.
func (s *Store) Undispatch(ctx context.Context, job Job) error {
	return s.write(ctx, func(tx *transaction) error {
		tx.topics = append(tx.topics, job.topic())
		return job.row(tx.DB).Where("generation = ?", job.Generation).Update("dispatched_at", nil).Error
	})
}

// Prune deletes expired sign-ins, workers that are gone, and finished deliveries, looks and notices from more than a day ago.
func (s *Store) Prune(ctx context.Context) error {
	return s.write(ctx, func(tx *transaction) error {
		if err := tx.Delete(&tokenRow{}, "expires_at < ?", tx.now.UnixMilli()).Error; err != nil {
			return err
		}
		if err := tx.Delete(&Worker{}, "alive_until < ?", tx.now.UnixMilli()).Error; err != nil {
			return err
		}
		return tx.Exec("DELETE FROM jobs WHERE kind IN ? AND run_at IS NULL AND lease_until IS NULL AND created_at < ?",
			[]JobKind{WebhookJob, LookJob, NoticeJob}, tx.now.Add(-24*time.Hour).UnixMilli()).Error
	})
}
