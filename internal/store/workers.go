package store

import (
	"context"
	"time"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"
)

// Worker is what a worker last said of itself.
type Worker struct {
	ID string
	// Unsandboxed means that it was started with HANDOFF_SANDBOX=none.
	Unsandboxed bool
	// Problem says why it can start no task and how to fix that. It is empty if all is well.
	Problem    string
	AliveUntil int64
}

// ReportWorker counts a worker as alive for the given time.
func (s *Store) ReportWorker(ctx context.Context, worker Worker, life time.Duration) error {
	return s.write(ctx, func(tx *transaction) error {
		worker.AliveUntil = tx.now.Add(life).UnixMilli()
		return tx.Clauses(clause.OnConflict{UpdateAll: true}).Create(&worker).Error
	})
}

// Workers returns the workers that are alive.
func (s *Store) Workers(ctx context.Context) ([]Worker, error) {
	return gorm.G[Worker](s.reader).Where("alive_until > ?", time.Now().UnixMilli()).Order("id").Find(ctx)
}
