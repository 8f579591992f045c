package store

import (
	"context"
	"slices"
	"time"

	"gorm.io/gorm/clause"
)

const (
	// dispatchLock is PostgreSQL's advisory lock under which sessions are counted and dispatched.
	dispatchLock = 0x68616e646f6666
	// Tasks that a cap holds back are marked as throttled a few at a time, with a pause between batches, so that a
	// large backlog does not delay the dispatch of other sessions.
	throttleBatch = 16
	throttlePause = 50 * time.Millisecond
)

// Offer describes a worker's capacity for new sessions.
type Offer struct {
	Caps
	// Free returns the worker's free slots. A slot counts as used from the session's delivery, before its claim.
	Free func() int
	// Queues are the broker's queues that the worker reads. Sessions already in them count against its free slots.
	Queues []string
	// QueueFor returns the queue for a session that needs the given labels, or "" to leave it to another worker.
	QueueFor func(runsOn []string) (string, error)
	// Worker is the worker's ID, and PrivateQueue is for the sessions that prefer it. Only this worker reads that
	// queue. Both are empty if there can be no other worker.
	Worker, PrivateQueue string
}

// DispatchSessions is the fair scheduler. It marks as many due sessions as the worker can take as dispatched, in the
// order of candidate.before, and returns them. It also returns when to call it again if nothing else changes, or the
// zero time.
func (s *Store) DispatchSessions(ctx context.Context, offer Offer) (jobs []Job, again time.Time, err error) {
	tenants := tenantSet{}
	candidates, again, err := s.candidates(ctx, offer, tenants)
	if err != nil || len(candidates) == 0 {
		return nil, again, err
	}
	// Check without the lock first, so that no write is made when no session can start.
	inBroker, err := tenants.countSessions(s.read(ctx), offer.Queues)
	if err != nil {
		return nil, again, err
	}
	if offer.Free() > inBroker && fairest(candidates, offer.Caps) != nil {
		err := s.write(ctx, func(tx *transaction) (err error) {
			jobs, err = tx.fillSlots(offer, tenants, slices.Clone(candidates))
			return err
		})
		if err != nil {
			return nil, again, err
		}
	}
	if len(jobs) > 0 {
		return jobs, time.Now(), nil
	}
	marked, err := s.markThrottled(ctx, candidates, offer.Caps)
	if marked > 0 {
		again = time.Now().Add(throttlePause)
	}
	return nil, again, err
}

// candidates returns the groups that have a session due and that this worker may run. It also returns the earliest time
// at which another group falls due.
func (s *Store) candidates(
	ctx context.Context, offer Offer, tenants tenantSet,
) (due []*candidate, next time.Time, err error) {
	all, err := groupHeads(s.read(ctx))
	if err != nil {
		return nil, next, err
	}
	now := time.Now()
	for _, head := range all {
		group, err := parseGroup(head.Key)
		if err != nil {
			return nil, next, err
		}
		delay := offer.delayFor(group)
		if at := time.UnixMilli(head.RunAt).Add(delay); at.After(now) {
			if next.IsZero() || at.Before(next) {
				next = at
			}
			continue
		}
		queue, err := offer.QueueFor(group.RunsOn)
		if err != nil {
			return nil, next, err
		}
		if queue == "" {
			continue
		}
		if group.Worker != "" && group.Worker == offer.Worker {
			queue = offer.PrivateQueue
		}
		due = append(due, tenants.newCandidate(head, group, queue))
	}
	if len(due) > 1 {
		err = tenants.readLastServed(s.read(ctx))
	}
	return due, next, err
}

// fillSlots counts the active sessions and dispatches more, under a lock that excludes every other relay. Without the
// lock, two relays could each dispatch the last session that a cap allows.
func (tx *transaction) fillSlots(offer Offer, tenants tenantSet, candidates []*candidate) (jobs []Job, err error) {
	if err := tx.advisoryLock(dispatchLock); err != nil {
		return nil, err
	}
	inBroker, err := tenants.countSessions(tx.DB, offer.Queues)
	if err != nil {
		return nil, err
	}
	slots := min(offer.Free()-inBroker, maxBatch)
	for len(jobs) < slots {
		next := fairest(candidates, offer.Caps)
		if next == nil {
			break
		}
		// Read two sessions: the one to dispatch, and the one that then becomes the head of the group.
		var front []struct {
			Job
			RunAt int64
		}
		due := next.due(tx.DB, tx.now.Add(-offer.delayFor(next.sessionGroup)))
		if err := due.Clauses(skipLocked).Limit(2).Find(&front).Error; err != nil {
			return nil, err
		}
		if len(front) == 2 {
			next.RunAt = front[1].RunAt
		} else {
			candidates = slices.DeleteFunc(candidates, func(c *candidate) bool { return c == next })
		}
		if len(front) > 0 {
			job := front[0].Job
			if err := tx.serve(next, &job); err != nil {
				return nil, err
			}
			jobs = append(jobs, job)
		}
	}
	return jobs, nil
}

// serve marks the candidate's job as dispatched, and records that its repository and requester were just served.
func (tx *transaction) serve(c *candidate, job *Job) error {
	job.Queue = c.queue
	if err := tx.markDispatched(job); err != nil {
		return err
	}
	now := time.Now().UnixMicro()
	for _, served := range []*tenant{c.repo, c.person} {
		served.sessions++
		served.ServedAt = now
	}
	replace := clause.OnConflict{
		Columns:   []clause.Column{{Name: "party"}},
		DoUpdates: clause.AssignmentColumns([]string{"served_at"}),
	}
	return tx.Clauses(replace).Create([]lastServed{c.repo.lastServed, c.person.lastServed}).Error
}
