package jobs

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/hibiken/asynq"

	"github.com/handoff/handoff/internal/live"
	"github.com/handoff/handoff/internal/store"
)

const (
	// relayPoll is the longest that a job waits if its notice is lost.
	relayPoll = time.Second
	// noTimeout replaces asynq's 30 minutes. Limits on a task are the lifecycle's business.
	noTimeout = 365 * 24 * time.Hour
)

// deliveryID includes the generation, because asynq keeps the ID of a delivery whose worker died.
func deliveryID(job store.Job) string {
	return fmt.Sprintf("%s:%s:%d", job.Kind, job.Subject, job.Generation)
}

// dispatcher marks jobs as dispatched, and says when more will be due, or gives the zero time if it knows of none.
type dispatcher func(context.Context) (due []store.Job, again time.Time, err error)

// relay hands the outbox's due jobs to the broker, until ctx ends. Sessions have a loop of their own,
// so that a stream of webhooks does not have them weighed again and again.
func (w *Worker) relay(ctx context.Context) {
	ownQueue := labelledQueue(w.Status(ctx))
	var loops sync.WaitGroup
	defer loops.Wait()
	loops.Go(func() { w.relayOn(ctx, live.Jobs, w.dispatchOthers) })
	w.relayOn(ctx, live.Sessions, func(ctx context.Context) ([]store.Job, time.Time, error) {
		return w.dispatchSessions(ctx, ownQueue)
	})
}

func (w *Worker) relayOn(ctx context.Context, topic string, dispatch dispatcher) {
	changes := w.Store.Hub.Watch(topic, 0)
	defer changes.Stop()
	for {
		due, again, err := dispatch(ctx)
		if err == nil {
			// A client registers each queue once, so one that outlived an emptying of Redis would hide the queue from the sweeper.
			err = enqueue(ctx, asynq.NewClientFromRedisClient(w.Broker.client), due)
		}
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

// enqueue may fail part of the way. A job that is marked as dispatched but never reaches the broker is the sweeper's to find.
func enqueue(ctx context.Context, client *asynq.Client, due []store.Job) error {
	for _, job := range due {
		payload, err := json.Marshal(job)
		if err == nil {
			_, err = client.EnqueueContext(ctx, asynq.NewTask(string(job.Kind), payload),
				asynq.Queue(queueOf(job)), asynq.TaskID(deliveryID(job)), asynq.MaxRetry(0), asynq.Timeout(noTimeout))
		}
		if err != nil && !errors.Is(err, asynq.ErrTaskIDConflict) {
			return err
		}
	}
	return nil
}
