package store

import (
	"context"
	"runtime"
	"slices"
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
	Labels     Labels `gorm:"serializer:json"`
	AliveUntil int64
}

// Labels are those that an operator gave a worker, in lower case.
type Labels []string

// Cover reports whether a worker with these labels suits a job that runs on wanted.
func (l Labels) Cover(wanted []string) bool {
	return !slices.ContainsFunc(wanted, func(label string) bool {
		return !slices.Contains(l, label) && label != "self-hosted" && label != "linux" && (label != "x64" || runtime.GOARCH != "amd64")
	})
}

// ReportWorker counts a worker as alive for the given time.
func (s *Store) ReportWorker(ctx context.Context, worker Worker, life time.Duration) error {
	return s.write(ctx, func(tx *transaction) error {
		worker.AliveUntil, worker.Labels = tx.now.Add(life).UnixMilli(), append(Labels{}, worker.Labels...)
		return tx.Clauses(clause.OnConflict{UpdateAll: true}).Create(&worker).Error
	})
}

// Workers returns the workers that are alive.
func (s *Store) Workers(ctx context.Context) ([]Worker, error) {
	return gorm.G[Worker](s.reader).Where("alive_until > ?", time.Now().UnixMilli()).Order("id").Find(ctx)
}
