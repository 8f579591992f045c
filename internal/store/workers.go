package store

import (
	"context"
	"runtime"
	"slices"
	"time"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/handoff/handoff/internal/task"
)

// Worker is a worker's latest status report.
type Worker struct {
	ID, Host, Version string
	// Unsandboxed means that it was started with HANDOFF_SANDBOX=none.
	Unsandboxed bool
	// Problem says why it can start no task and how to fix that. It is empty if all is well.
	Problem string
	Labels  Labels `gorm:"serializer:json"`
	// Capacity is the most sessions that it runs at once. Running holds the IDs of the tasks that it is running.
	Capacity           int
	Running            []string `gorm:"serializer:json"`
	SeenAt, AliveUntil int64
}

// Silent reports whether the worker's last report has expired.
func (w Worker) Silent() bool { return w.AliveUntil <= time.Now().UnixMilli() }

// Labels are those that an operator gave a worker, in lower case.
type Labels []string

// Cover reports whether a worker with these labels suits a job that runs on wanted.
func (l Labels) Cover(wanted []string) bool {
	for _, label := range wanted {
		implied := label == "self-hosted" || label == "linux" || label == "x64" && runtime.GOARCH == "amd64"
		if !implied && !slices.Contains(l, label) {
			return false
		}
	}
	return true
}

// ReportWorker stores a worker's status, and counts the worker as alive for the given time.
func (s *Store) ReportWorker(ctx context.Context, worker Worker, life time.Duration) error {
	return s.write(ctx, func(tx *transaction) error {
		worker.AliveUntil = tx.now.Add(life).UnixMilli()
		worker.Labels = append(Labels{}, worker.Labels...)
		worker.SeenAt = tx.now.UnixMilli()
		worker.Running = append([]string{}, worker.Running...)
		return tx.Clauses(clause.OnConflict{UpdateAll: true}).Create(&worker).Error
	})
}

// Workers returns the workers that are alive. It loads only the fields needed for scheduling.
func (s *Store) Workers(ctx context.Context) ([]Worker, error) {
	return gorm.G[Worker](s.reader).Select("id", "unsandboxed", "problem", "labels", "alive_until").
		Where("alive_until > ?", time.Now().UnixMilli()).Order("id").Find(ctx)
}

// WorkerReports returns the full reports of the workers, including those that went silent and are not yet pruned. It
// leaves out a worker that shut down cleanly, whose last report has a life of zero.
func (s *Store) WorkerReports(ctx context.Context) ([]Worker, error) {
	return gorm.G[Worker](s.reader).Where("alive_until > seen_at").Order("id").Find(ctx)
}

// TasksOf returns the tasks that a worker is running, oldest first.
func (s *Store) TasksOf(ctx context.Context, w Worker) ([]task.Task, error) {
	if w.Silent() || len(w.Running) == 0 {
		return nil, nil
	}
	return documents(s.read(ctx).Where("id IN ?", w.Running).Order("created_at"))
}
