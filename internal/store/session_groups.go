package store

import (
	"encoding/json"
	"fmt"
	"time"

	"gorm.io/gorm"

	"github.com/handoff/handoff/internal/task"
)

// isWaitingSession spells out the kind instead of binding it, so that the planner can use the partial index.
const isWaitingSession = "kind = 'session' AND " + isPending

// sessionGroup is everything that the scheduler knows about a session. Its JSON is stored in the column jobs.line and
// serves as the group's key. The sessions of one group start in the order in which they fell due, so the scheduler
// reads only the oldest of each group.
type sessionGroup struct {
	Repo   string   `json:"repo"`
	Person int64    `json:"person"`
	RunsOn []string `json:"runs_on,omitempty"`
	// Begun means that a worker has worked on the task before. It is not set for further evidence, which must not go
	// ahead of tasks that are waiting to start.
	Begun bool `json:"begun,omitempty"`
	// Background means that the session starts only if no other is waiting.
	Background bool `json:"background,omitempty"`
	// Throttled means that the task already shows which cap holds it back.
	Throttled bool `json:"told,omitempty"`
	// Worker is the ID of the worker that has kept the task's workspace, if one has.
	Worker string `json:"worker,omitempty"`
}

func groupOf(t task.Task) sessionGroup {
	return sessionGroup{
		Repo:   repoKey(t.Repo),
		Person: t.Requester.CreatorID(),
		RunsOn: t.RunsOn,
		Begun:  (t.BaseSHA != "" || t.Reason != "") && !t.EvidencePending(),

		Background: t.InEval(),
	}
}

func (g sessionGroup) key() string {
	encoded, _ := json.Marshal(g) // None of its types can fail.
	return string(encoded)
}

func parseGroup(key string) (g sessionGroup, err error) {
	if err := json.Unmarshal([]byte(key), &g); err != nil {
		return g, fmt.Errorf("reading the session group %q: %w", key, err)
	}
	return g, nil
}

// groupHead is a group's key, and the time at which its oldest session is due.
type groupHead struct {
	Key   string `gorm:"column:line"`
	RunAt int64
}

// groupHeads returns the head of every group that has a waiting session.
func groupHeads(db *gorm.DB) (all []groupHead, err error) {
	// GROUP BY would read every waiting session on each dispatch, and there can be 100,000. Neither database can be
	// relied on to skip through an index, so the recursive CTE does it: each step seeks the next greater key in
	// jobs_in_line. The cost then grows with the number of groups, not of sessions. The steps use ORDER BY and LIMIT 1
	// because, with MIN, PostgreSQL reads every row of a backlog that is newer than its statistics.
	const waiting = " FROM jobs WHERE " + isWaitingSession
	err = db.Raw(`WITH RECURSIVE group_keys (name) AS (
			SELECT (SELECT line` + waiting + ` ORDER BY line LIMIT 1)
			UNION ALL SELECT (SELECT line` + waiting + ` AND line > name ORDER BY line LIMIT 1)
				FROM group_keys WHERE name IS NOT NULL)
		SELECT name AS line, (SELECT run_at` + waiting + ` AND line = name ORDER BY run_at LIMIT 1) AS run_at
		FROM group_keys WHERE name IS NOT NULL`).Scan(&all).Error
	return all, err
}

// due selects the group's sessions that could start now, oldest first.
func (h groupHead) due(db *gorm.DB, now time.Time) *gorm.DB {
	return db.Table("jobs").
		Where(isWaitingSession+" AND line = ? AND run_at <= ?", h.Key, now.UnixMilli()).
		Order("run_at, subject")
}
