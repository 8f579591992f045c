package jobs

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/live"
	"github.com/handoff/handoff/internal/store"
)

// relayPoll is how often the relay reads the outbox unprompted, in case a notice of a new job was lost.
const relayPoll = time.Second

// dispatcher marks due jobs as dispatched and returns them. It also returns when the next job will be due, or the zero
// time if it knows of none.
type dispatcher func(context.Context) (due []store.Job, again time.Time, err error)

// relay hands the outbox's due jobs to the broker, until ctx ends. Sessions have a loop of their own, so that a stream
// of webhooks does not rerun the fair scheduler for each one.
func (w *Worker) relay(ctx context.Context) {
	self := w.Status(ctx)
	var loops sync.WaitGroup
	defer loops.Wait()
	loops.Go(func() { w.relayOn(ctx, live.Jobs, w.dispatchOthers) })
	w.relayOn(ctx, live.Sessions, func(ctx context.Context) ([]store.Job, time.Time, error) {
		return w.dispatchSessions(ctx, self)
	})
}

// relayOn calls dispatch whenever the topic fires or a job falls due, and enqueues the jobs that it returns.
func (w *Worker) relayOn(ctx context.Context, topic string, dispatch dispatcher) {
	changes := w.Store.Hub.Watch(topic, 0)
	defer changes.Stop()
	for {
		var again time.Time
		err := fault.CatchPanic(func() error {
			due, next, err := dispatch(ctx)
			if err != nil {
				return err
			}
			again = next
			return w.Broker.enqueue(ctx, due)
		})
		wait := relayPoll
		if err != nil && ctx.Err() == nil {
			slog.Warn("dispatching jobs failed", "error", err)
		} else if !again.IsZero() {
			wait = max(time.Millisecond, min(time.Until(again), relayPoll))
		}
		select {
		case <-changes.Changed:
		case <-time.After(wait):
		case <-ctx.Done():
			return
		}
	}
}

// dispatchOthers is the dispatcher for every kind of job but sessions. It writes only if a job is due.
func (w *Worker) dispatchOthers(ctx context.Context) ([]store.Job, time.Time, error) {
	next, exists, err := w.Store.NextRun(ctx)
	if err != nil || !exists {
		return nil, time.Time{}, err
	}
	if time.Until(next) > 0 {
		return nil, next, nil
	}
	due, err := w.Store.Dispatch(ctx)
	return due, next, err
}
