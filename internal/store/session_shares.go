package store

import (
	"cmp"
	"slices"
	"strconv"

	"gorm.io/gorm"

	"github.com/handoff/handoff/internal/task"
)

// Caps are the most sessions at once, over all workers. Zero means no cap.
type Caps struct{ PerRepository, PerPerson int }

// turn is when a party last had a session dispatched, in microseconds.
type turn struct {
	Party    string
	ServedAt int64
}

// party is a repository or a person.
type party struct {
	turn
	// sessions counts those that run and those on their way to a worker.
	sessions int
}

// shares holds the parties that have a session due, by name.
type shares map[string]*party

func (l line) parties() []string {
	return []string{"repo " + l.Repo, "person " + strconv.FormatInt(l.Person, 10)}
}

// contender is a line whose first session is due.
type contender struct {
	head
	line
	queue        string
	repo, person *party
}

func (s shares) enter(h head, l line, queue string) *contender {
	names := l.parties()
	for _, name := range names {
		if s[name] == nil {
			s[name] = &party{turn: turn{Party: name}}
		}
	}
	return &contender{head: h, line: l, queue: queue, repo: s[names[0]], person: s[names[1]]}
}

func (s shares) readTurns(db *gorm.DB) error {
	var turns []turn
	err := db.Find(&turns).Error
	for _, t := range turns {
		if p := s[t.Party]; p != nil {
			p.turn = t
		}
	}
	return err
}

// count sets each party's sessions, and returns how many wait in the given queues of the broker.
// It is one statement, so that a session that is being claimed is seen exactly once.
func (s shares) count(db *gorm.DB, queues []string) (onTheirWay int, err error) {
	var groups []struct {
		Line, Queue string
		Sessions    int
	}
	err = db.Raw(`SELECT line, queue, COUNT(*) AS sessions FROM (
			SELECT kind, line, queue FROM jobs WHERE dispatched_at >= 0
			UNION ALL SELECT kind, line, '' FROM jobs WHERE lease_until >= 0) AS active
		WHERE kind || '' = 'session' GROUP BY line, queue`).Scan(&groups).Error // Concatenating keeps the planner off the primary key.
	if err != nil {
		return 0, err
	}
	for _, p := range s {
		p.sessions = 0
	}
	for _, group := range groups {
		l, err := parseLine(group.Line)
		if err != nil {
			return 0, err
		}
		for _, name := range l.parties() {
			if p := s[name]; p != nil {
				p.sessions += group.Sessions
			}
		}
		if slices.Contains(queues, group.Queue) {
			onTheirWay += group.Sessions
		}
	}
	return onTheirWay, nil
}

// holds returns the fact for a task of a line that is at a cap, or nil.
func (caps Caps) holds(c *contender) *task.Throttled {
	switch {
	case caps.PerRepository > 0 && c.repo.sessions >= caps.PerRepository:
		return &task.Throttled{Limit: caps.PerRepository}
	case caps.PerPerson > 0 && c.person.sessions >= caps.PerPerson:
		return &task.Throttled{Limit: caps.PerPerson, OfRequester: true}
	}
	return nil
}

// fairest returns the line to serve next, or nil if every one is at a cap.
func fairest(contenders []*contender, caps Caps) (best *contender) {
	for _, c := range contenders {
		if caps.holds(c) == nil && (best == nil || c.before(best)) {
			best = c
		}
	}
	return best
}

// before is the whole order. Without turns, floods that outnumber the slots would keep them all:
// a flood whose one session has just ended has none running, and the oldest task.
func (c *contender) before(other *contender) bool {
	if mine, theirs := c.repo.sessions+c.person.sessions, other.repo.sessions+other.person.sessions; mine != theirs {
		return mine < theirs
	}
	if c.Begun != other.Begun {
		return c.Begun
	}
	return cmp.Or(
		cmp.Compare(max(c.repo.ServedAt, c.person.ServedAt), max(other.repo.ServedAt, other.person.ServedAt)),
		cmp.Compare(min(c.repo.ServedAt, c.person.ServedAt), min(other.repo.ServedAt, other.person.ServedAt)),
		cmp.Compare(c.RunAt, other.RunAt),
	) < 0
}
