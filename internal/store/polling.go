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
	// Since is by GitHub's clock. Seen holds, by number, what was updated from then on.
	Since time.Time        `json:"since"`
	Seen  map[int]Sighting `json:"seen,omitempty"`
	// NotBefore is the end of a rate limit.
	NotBefore time.Time `json:"not_before,omitzero"`
}

// Sighting is one update of an issue or a pull request.
type Sighting struct {
	Updated time.Time `json:"updated"`
	// Recheck is when it gets a second look, and zero once it has.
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

// AdvancePoll stores a cursor together with a look at each number that it moves past.
func (s *Store) AdvancePoll(ctx context.Context, repo string, cursor PollCursor, numbers []int) error {
	return s.write(ctx, func(tx *transaction) error {
		for _, number := range numbers {
			if err := tx.lookSoon(Place{repo, number}); err != nil {
				return err
			}
		}
		return tx.Clauses(clause.OnConflict{UpdateAll: true}).Create(&cursorRow{repoKey(repo), cursor}).Error
	})
}

// StartPolling has the poller run now. It is one job, so one worker polls at a time.
func (s *Store) StartPolling(ctx context.Context) error {
	return s.write(ctx,
		func(tx *transaction) error { return tx.scheduleBy(Job{Kind: PollJob, Subject: "github"}, tx.now) })
}

// LookSoon asks for a look at a place. The job's payload is the Place.
func (s *Store) LookSoon(ctx context.Context, at Place) error {
	return s.write(ctx, func(tx *transaction) error { return tx.lookSoon(at) })
}

func (tx *transaction) lookSoon(at Place) error {
	payload, err := json.Marshal(at)
	if err != nil {
		return err
	}
	job := Job{Kind: LookJob, Subject: fmt.Sprintf("%s#%d", repoKey(at.Repo), at.Number)}
	// One that is waiting keeps its turn, or a busy place would never reach the front.
	return tx.insertJob(job, string(payload), tx.now, `DO UPDATE SET created_at = excluded.created_at,
		run_at = CASE WHEN jobs.run_at < excluded.run_at THEN jobs.run_at ELSE excluded.run_at END`).Error
}
