package store

import (
	"cmp"
	"slices"
	"strconv"

	"gorm.io/gorm"

	"github.com/handoff/handoff/internal/task"
)

// Caps limit how many sessions one repository or one person runs at once, counted across all workers. Zero means no
// cap.
type Caps struct{ PerRepository, PerPerson int }

// lastServed is when a tenant last had a session dispatched, in microseconds.
type lastServed struct {
	Tenant   string `gorm:"column:party"`
	ServedAt int64
}

func (lastServed) TableName() string { return "turns" }

// tenant is a repository or a requester. Slots are shared fairly between tenants, and caps apply to them.
type tenant struct {
	lastServed
	// sessions counts the tenant's sessions that are running, or dispatched and not yet claimed.
	sessions int
}

// tenantSet holds the tenants that have a session due, by name.
type tenantSet map[string]*tenant

// tenantNames returns the names of the group's repository and requester, as they are stored.
func (g sessionGroup) tenantNames() []string {
	return []string{repositoryTenant(g.Repo), "person " + strconv.FormatInt(g.Person, 10)}
}

func repositoryTenant(key string) string { return "repo " + key }

// candidate is a group whose oldest session is due, with the queue that the session would go to.
type candidate struct {
	groupHead
	sessionGroup
	queue        string
	repo, person *tenant
}

func (s tenantSet) newCandidate(h groupHead, g sessionGroup, queue string) *candidate {
	names := g.tenantNames()
	for _, name := range names {
		if s[name] == nil {
			s[name] = &tenant{lastServed: lastServed{Tenant: name}}
		}
	}
	return &candidate{groupHead: h, sessionGroup: g, queue: queue, repo: s[names[0]], person: s[names[1]]}
}

func (s tenantSet) readLastServed(db *gorm.DB) error {
	var rows []lastServed
	err := db.Find(&rows).Error
	for _, row := range rows {
		if t := s[row.Tenant]; t != nil {
			t.lastServed = row
		}
	}
	return err
}

// countSessions sets each tenant's number of sessions, and returns how many sessions wait in the given queues of the
// broker. It uses one statement, so that a session that is being claimed meanwhile is counted exactly once.
func (s tenantSet) countSessions(db *gorm.DB, queues []string) (inBroker int, err error) {
	var counts []struct {
		Key      string `gorm:"column:line"`
		Queue    string
		Sessions int
	}
	// Appending '' to kind stops the planner from pushing the condition into the subqueries and using the primary key,
	// which would read every session there has ever been. The indexes on dispatched_at and lease_until read only the
	// active jobs.
	err = db.Raw(`SELECT line, queue, COUNT(*) AS sessions FROM (
			SELECT kind, line, queue FROM jobs WHERE dispatched_at >= 0
			UNION ALL SELECT kind, line, '' FROM jobs WHERE lease_until >= 0) AS active
		WHERE kind || '' = 'session' GROUP BY line, queue`).Scan(&counts).Error
	if err != nil {
		return 0, err
	}
	for _, t := range s {
		t.sessions = 0
	}
	for _, row := range counts {
		g, err := parseGroup(row.Key)
		if err != nil {
			return 0, err
		}
		for _, name := range g.tenantNames() {
			if t := s[name]; t != nil {
				t.sessions += row.Sessions
			}
		}
		if slices.Contains(queues, row.Queue) {
			inBroker += row.Sessions
		}
	}
	return inBroker, nil
}

// throttle returns the fact that describes the cap that the candidate has reached, or nil if it is under both.
func (caps Caps) throttle(c *candidate) *task.Throttled {
	switch {
	case caps.PerRepository > 0 && c.repo.sessions >= caps.PerRepository:
		return &task.Throttled{Limit: caps.PerRepository}
	case caps.PerPerson > 0 && c.person.sessions >= caps.PerPerson:
		return &task.Throttled{Limit: caps.PerPerson, OfRequester: true}
	}
	return nil
}

// fairest returns the candidate to serve next, or nil if every candidate is at a cap.
func fairest(candidates []*candidate, caps Caps) (best *candidate) {
	for _, c := range candidates {
		if caps.throttle(c) == nil && (best == nil || c.before(best)) {
			best = c
		}
	}
	return best
}

// before reports whether c is served before other. Background sessions come last. Otherwise the first of these that
// differs decides: fewer active sessions, work that has begun, tenants that were served less recently, and the session
// that has waited longer. Without the third rule, large backlogs would win every free slot, because they always have
// the oldest session.
func (c *candidate) before(other *candidate) bool {
	if c.Background != other.Background {
		return other.Background
	}
	mine := c.repo.sessions + c.person.sessions
	theirs := other.repo.sessions + other.person.sessions
	if mine != theirs {
		return mine < theirs
	}
	if c.Begun != other.Begun {
		return c.Begun
	}
	return cmp.Or(cmp.Compare(max(c.repo.ServedAt, c.person.ServedAt), max(other.repo.ServedAt, other.person.ServedAt)),
		cmp.Compare(min(c.repo.ServedAt, c.person.ServedAt), min(other.repo.ServedAt, other.person.ServedAt)),
		cmp.Compare(c.RunAt, other.RunAt)) < 0
}
