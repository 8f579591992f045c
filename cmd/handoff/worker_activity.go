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

// reportPause lets sessions that start together share one report.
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

func (a *activity) observe(handle jobs.Handler) jobs.Handler {
	return func(ctx context.Context, lease *store.Lease) (time.Duration, error) {
		began := time.Now()
		defer metrics.Job(string(lease.Kind), began)
		if id := lease.Subject; lease.Kind == store.SessionJob {
			slog.Info("session started", "task", id, "worker", a.id)
			a.change(func() { a.running = append(a.running, id) })
			defer func() {
				// A stopped session may still be ending when the task's next one starts.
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

// reportChanges keeps the workers page fresher than the worker's regular reports would, until ctx ends.
func (a *activity) reportChanges(ctx context.Context, report func(context.Context) error) {
	for {
		select {
		case <-a.changed:
		case <-ctx.Done():
			return
		}
		select {
		case <-time.After(reportPause):
			_ = report(ctx) // The next regular report makes up for it, or logs the fault.
		case <-ctx.Done():
			return
		}
	}
}
