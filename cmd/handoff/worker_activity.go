package main

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/handoff/handoff/internal/metrics"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/jobs"
)

// reportPause delays a status report, so that sessions that start together share one.
const reportPause = time.Second

// activity is what a worker is doing, for its log, its metrics and the workers page.
type activity struct {
	id       string
	capacity int
	changed  chan struct{}

	mu      sync.Mutex
	running []string
}

func newActivity(id string, capacity int) *activity {
	metrics.Sessions(0, capacity)
	return &activity{id: id, capacity: capacity, changed: make(chan struct{}, 1)}
}

// observe wraps a job handler, to time its jobs and to track and log its sessions.
func (a *activity) observe(handle jobs.Handler) jobs.Handler {
	return func(ctx context.Context, lease *store.Lease) (time.Duration, error) {
		began := time.Now()
		defer metrics.Job(string(lease.Kind), began)
		if lease.Kind == store.SessionJob {
			id := lease.Subject
			slog.Info("session started", "task", id, "worker", a.id)
			a.change(func() { a.running = append(a.running, id) })
			defer func() {
				// Remove only one entry. The ID may be listed twice, if the task's next session started before a
				// stopped one ended.
				a.change(func() {
					at := slices.Index(a.running, id)
					a.running = slices.Delete(a.running, at, at+1)
				})
				slog.Info("session ended", "task", id, "worker", a.id, "seconds",
					time.Since(began).Round(time.Millisecond).Seconds())
			}()
		}
		return handle(ctx, lease)
	}
}

func (a *activity) change(edit func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	edit()
	metrics.Sessions(len(a.running), a.capacity)
	select {
	case a.changed <- struct{}{}:
	default:
	}
}

func (a *activity) tasks() []string {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Clone(a.running)
}

// reportChanges reports the worker's status soon after each change, until ctx ends. That keeps the workers page fresher
// than the periodic reports alone.
func (a *activity) reportChanges(ctx context.Context, report func(context.Context) error) {
	for {
		select {
		case <-a.changed:
		case <-ctx.Done():
			return
		}
		select {
		case <-time.After(reportPause):
			_ = report(ctx) // The next regular report tries again, and logs any error.
		case <-ctx.Done():
			return
		}
	}
}
