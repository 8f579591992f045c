package store

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"gorm.io/gorm/clause"
)

// PollCursor is how far the poller has read a repository. Its JSON tags are a storage format.
type PollCursor struct {
	// Since is where the next poll starts, by GitHub's clock. Seen holds the updates since then that the poller already
	// knows, by issue number.
	Since time.Time          `json:"since"`
	Seen  map[int]SeenUpdate `json:"seen,omitempty"`
	// NotBefore delays the next poll until a rate limit has ended.
	NotBefore time.Time `json:"not_before,omitzero"`
}

// SeenUpdate is an update of an issue or a pull request that the poller has seen.
type SeenUpdate struct {
	Updated time.Time `json:"updated"`
	// Recheck is when to read the issue a second time. It is zero once that has been done.
	Recheck time.Time `json:"recheck,omitzero"`
}

type cursorRow struct {
	RepoKey  string     `gorm:"primaryKey"`
	Document PollCursor `gorm:"serializer:json"`
}

func (cursorRow) TableName() string { return "poll_cursors" }

// PollCursor returns a repository's cursor, which is zero before its first poll.
func (s *Store) PollCursor(ctx context.Context, repo string) (PollCursor, error) {
	var row cursorRow
	err := s.read(ctx).Limit(1).Find(&row, "repo_key = ?", repoKey(repo)).Error
	return row.Document, err
}

// AdvancePoll stores a cursor, and in the same transaction schedules an IssueSyncJob for each issue that it moves past.
func (s *Store) AdvancePoll(ctx context.Context, repo string, cursor PollCursor, numbers []int) error {
	return s.write(ctx, func(tx *transaction) error {
		for _, number := range numbers {
			if err := tx.scheduleIssueSync(IssueRef{Repo: repo, Number: number}); err != nil {
				return err
			}
		}
		return tx.Clauses(clause.OnConflict{UpdateAll: true}).Create(&cursorRow{repoKey(repo), cursor}).Error
	})
}

// StartPolling has the poller run now. It is one job, so only one worker polls at a time.
func (s *Store) StartPolling(ctx context.Context) error {
	job := Job{Kind: PollJob, Subject: "github"}
	return s.write(ctx, func(tx *transaction) error { return tx.scheduleBy(job, tx.now) })
}

// SyncIssueSoon schedules an IssueSyncJob, which reads an issue or a pull request for triggers. The job's payload is
// the IssueRef.
func (s *Store) SyncIssueSoon(ctx context.Context, issue IssueRef) error {
	return s.write(ctx, func(tx *transaction) error { return tx.scheduleIssueSync(issue) })
}

func (tx *transaction) scheduleIssueSync(issue IssueRef) error {
	payload, err := json.Marshal(issue)
	if err != nil {
		return err
	}
	job := Job{Kind: IssueSyncJob, Subject: fmt.Sprintf("%s#%d", repoKey(issue.Repo), issue.Number)}
	// A job that is already waiting keeps its earlier time. Otherwise a busy issue would never reach the front.
	return tx.insertJob(job, string(payload), tx.now, `DO UPDATE SET created_at = excluded.created_at,
		run_at = CASE WHEN jobs.run_at < excluded.run_at THEN jobs.run_at ELSE excluded.run_at END`).Error
}
