package store

import (
	"context"
	"time"

	"gorm.io/gorm"

	"github.com/handoff/handoff/internal/audit"
	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/live"
	"github.com/handoff/handoff/internal/task"
)

// transaction is one atomic write.
type transaction struct {
	*gorm.DB
	now   time.Time
	actor audit.Actor
	// audited is appended to the audit log just before the commit.
	audited []audit.Entry
	// topics and moves are reported to Store.Hub and Store.Moved after the commit.
	topics []string
	moves  []phaseChange
}

type phaseChange struct {
	from task.Phase
	task task.Task
}

// write runs body in a transaction. An error or a panic in body rolls it back, and is returned as an error.
func (s *Store) write(ctx context.Context, body func(*transaction) error) error {
	var tx transaction
	err := s.transact(ctx, func(db *gorm.DB) error {
		tx = transaction{DB: db, now: time.Now().UTC().Truncate(time.Millisecond), actor: audit.ActorIn(ctx)}
		if err := body(&tx); err != nil {
			return err
		}
		return tx.appendAudited(s.box.Sign)
	})
	if err != nil {
		return err
	}
	if s.Moved != nil {
		for _, move := range tx.moves {
			s.Moved(move.from, move.task)
		}
	}
	for _, topic := range tx.topics {
		s.Hub.Publish(live.Notice{Topic: topic})
	}
	return nil
}

func (s *Store) transact(ctx context.Context, body func(*gorm.DB) error) error {
	if s.batcher != nil {
		return s.batcher.run(ctx, body)
	}
	return s.writer.WithContext(ctx).Transaction(func(db *gorm.DB) error {
		// Without a timeout, a node that froze in mid-transaction would keep its row locks, and nobody could take over
		// or stop its tasks.
		if err := db.Exec("SET LOCAL idle_in_transaction_session_timeout = '10s'").Error; err != nil {
			return err
		}
		return fault.CatchPanic(func() error { return body(db) })
	})
}
