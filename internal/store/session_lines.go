package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"gorm.io/gorm"

	"github.com/handoff/handoff/internal/task"
)

// isInLine spells the kind out, or the partial index would not be used.
const isInLine = "kind = 'session' AND " + isPending

// line is all that the scheduler knows of a session, and is stored with its job as JSON. Sessions with
// the same line start in the order in which they fell due, so only the first of each is ever looked at.
type line struct {
	Repo   string   `json:"repo"`
	Person int64    `json:"person"`
	RunsOn []string `json:"runs_on,omitempty"`
	// Begun means that a worker has had the task before.
	Begun bool `json:"begun,omitempty"`
	// Told means that the task has been told of the cap that holds it.
	Told bool `json:"told,omitempty"`
}

func lineOf(t task.Task) line {
	return line{
		Repo:   repoKey(t.Repo),
		Person: t.Requester.CreatorID(),
		RunsOn: t.RunsOn,
		Begun:  t.BaseSHA != "" || t.Reason != "",
	}
}

func (l line) key() string {
	encoded, _ := json.Marshal(l) // None of its types can fail.
	return string(encoded)
}

func parseLine(key string) (l line, err error) {
	if err := json.Unmarshal([]byte(key), &l); err != nil {
		return l, fmt.Errorf("reading the line %q: %w", key, err)
	}
	return l, nil
}

// head is the front of a line.
type head struct {
	Key   string `gorm:"column:line"`
	RunAt int64
}

// heads steps through the index from one line to the next, so the length of a line costs nothing.
func heads(db *gorm.DB) (all []head, err error) {
	// With MIN, PostgreSQL reads every row of a flood that is newer than its statistics.
	const waiting = " FROM jobs WHERE " + isInLine
	err = db.Raw(`WITH RECURSIVE lines (name) AS (
			SELECT (SELECT line` + waiting + ` ORDER BY line LIMIT 1)
			UNION ALL SELECT (SELECT line` + waiting + ` AND line > name ORDER BY line LIMIT 1) FROM lines WHERE name IS NOT NULL)
		SELECT name AS line, (SELECT run_at` + waiting + ` AND line = name ORDER BY run_at LIMIT 1) AS run_at
		FROM lines WHERE name IS NOT NULL`).Scan(&all).Error
	return all, err
}

// due selects the line's sessions that could start now, in order.
func (h head) due(db *gorm.DB, now time.Time) *gorm.DB {
	return db.Table("jobs").
		Where(isInLine+" AND line = ? AND run_at <= ?", h.Key, now.UnixMilli()).
		Order("run_at, subject")
}

// tell gives up to limit of a line's tasks the reason for their wait, and returns how many it found.
func (s *Store) tell(ctx context.Context, c *contender, fact task.Throttled, limit int) (int, error) {
	var ids []string
	if err := c.due(s.read(ctx), time.Now()).Limit(limit).Pluck("subject", &ids).Error; err != nil {
		return 0, err
	}
	told := c.line
	told.Told = true
	for _, id := range ids {
		err := s.write(ctx, func(tx *transaction) error {
			current, err := tx.lockTask(id)
			if err != nil {
				return err
			}
			waiting := Job{Kind: SessionJob, Subject: id}.row(tx.DB).Where(isPending+" AND line = ?", c.Key)
			if err := touched(waiting.Update("line", told.key()), task.ErrStale); err != nil {
				return err
			}
			if !c.Begun && current.Reason != "" {
				return nil // A budget or the cap on unreviewed work holds it too, and for longer.
			}
			_, err = tx.move(current, fact)
			if errors.Is(err, task.ErrStale) {
				return nil
			}
			return err
		})
		if err != nil && !errors.Is(err, task.ErrStale) {
			return 0, err
		}
	}
	return len(ids), nil
}
