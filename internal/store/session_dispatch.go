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
	// Telling tasks of a cap is spread out, so that a flood of them holds up no start.
	tellBatch = 16
	tellPause = 50 * time.Millisecond
)

// Offer is a worker's room for sessions.
type Offer struct {
	Caps
	// Free returns the worker's free slots. One is taken from before its session is claimed.
	Free func() int
	// Queues are those that it takes sessions from. What already waits in them will fill its slots.
	Queues []string
	// QueueFor returns which of them a session that needs labels goes to, or "" to leave it to another worker.
	QueueFor func(runsOn []string) (string, error)
}

// DispatchSessions marks as many due sessions as the worker has room for as handed to the broker, fairest
// first. It also returns when to ask again if nothing changes, or the zero time.
func (s *Store) DispatchSessions(ctx context.Context, offer Offer) (jobs []Job, again time.Time, err error) {
	parties := shares{}
	contenders, again, err := s.contenders(ctx, offer, parties)
	if err != nil || len(contenders) == 0 {
		return nil, again, err
	}
	// A look without the lock first, so that sessions that cannot start cost no write.
	onTheirWay, err := parties.count(s.read(ctx), offer.Queues)
	if err == nil && offer.Free() > onTheirWay && fairest(contenders, offer.Caps) != nil {
		err = s.write(ctx, func(tx *transaction) (err error) {
			jobs, err = tx.fill(offer, parties, slices.Clone(contenders))
			return err
		})
	}
	if err != nil {
		return nil, again, err
	}
	if len(jobs) > 0 {
		return jobs, time.Now(), nil
	}
	told, err := s.tellOfCaps(ctx, contenders, offer.Caps)
	if told > 0 {
		again = time.Now().Add(tellPause)
	}
	return nil, again, err
}

// contenders returns the due lines that the worker may serve, and when the first of the others falls due.
func (s *Store) contenders(
	ctx context.Context, offer Offer, parties shares,
) (due []*contender, next time.Time, err error) {
	all, err := heads(s.read(ctx))
	if err != nil {
		return nil, next, err
	}
	now := time.Now()
	for _, h := range all {
		if at := time.UnixMilli(h.RunAt); at.After(now) {
			if next.IsZero() || at.Before(next) {
				next = at
			}
			continue
		}
		l, err := parseLine(h.Key)
		if err != nil {
			return nil, next, err
		}
		queue, err := offer.QueueFor(l.RunsOn)
		if err != nil {
			return nil, next, err
		}
		if queue != "" {
			due = append(due, parties.enter(h, l, queue))
		}
	}
	if len(due) > 1 {
		err = parties.readTurns(s.read(ctx))
	}
	return due, next, err
}

// fill counts and dispatches with no other relay in between, which is what keeps a cap.
func (tx *transaction) fill(offer Offer, parties shares, contenders []*contender) (jobs []Job, err error) {
	if tx.Name() == "postgres" {
		if err := tx.Exec("SELECT pg_advisory_xact_lock(?)", dispatchLock).Error; err != nil {
			return nil, err
		}
	}
	onTheirWay, err := parties.count(tx.DB, offer.Queues)
	if err != nil {
		return nil, err
	}
	for room := min(offer.Free()-onTheirWay, maxBatch); len(jobs) < room; {
		next := fairest(contenders, offer.Caps)
		if next == nil {
			break
		}
		var front []struct {
			Job
			RunAt int64
		}
		if err := next.due(tx.DB, tx.now).Clauses(skipLocked).Limit(2).Find(&front).Error; err != nil {
			return nil, err
		}
		if len(front) == 2 {
			next.RunAt = front[1].RunAt
		} else {
			contenders = slices.DeleteFunc(contenders, func(c *contender) bool { return c == next })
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

func (tx *transaction) serve(c *contender, job *Job) error {
	job.Queue = c.queue
	if err := tx.markDispatched(job); err != nil {
		return err
	}
	now := time.Now().UnixMicro()
	for _, p := range []*party{c.repo, c.person} {
		p.sessions = p.sessions + 1
		p.ServedAt = now
	}
	replace := clause.OnConflict{
		Columns:   []clause.Column{{Name: "party"}},
		DoUpdates: clause.AssignmentColumns([]string{"served_at"}),
	}
	return tx.Clauses(replace).Create([]turn{c.repo.turn, c.person.turn}).Error
}

func (s *Store) tellOfCaps(ctx context.Context, contenders []*contender, caps Caps) (told int, err error) {
	for _, c := range contenders {
		if fact := caps.holds(c); fact != nil && !c.Told && told < tellBatch {
			found, err := s.tell(ctx, c, *fact, tellBatch-told)
			if err != nil {
				return told, err
			}
			told += found
		}
	}
	return told, nil
}
