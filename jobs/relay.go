package jobs

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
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

// relay hands the outbox's due jobs to the broker, until ctx ends.
func (w *Worker) relay(ctx context.Context) {
	scheduled := w.Store.Hub.Watch(live.Jobs, 0)
	defer scheduled.Stop()
	client := asynq.NewClientFromRedisClient(w.Broker.client)
	for {
		wait, err := w.relayDue(ctx, client)
		if err != nil && ctx.Err() == nil {
			slog.Warn("dispatching jobs failed", "error", err)
		}
		select {
		case <-scheduled.Changed:
		case <-time.After(wait):
		case <-ctx.Done():
			return
		}
	}
}

// relayDue returns how long nothing more will be due. A job that is marked as dispatched but never
// reaches the broker is the sweeper's to find.
func (w *Worker) relayDue(ctx context.Context, client *asynq.Client) (time.Duration, error) {
	next, exists, err := w.Store.NextRun(ctx)
	if err != nil || !exists {
		return relayPoll, err
	}
	if wait := time.Until(next); wait > 0 {
		return min(wait, relayPoll), nil
	}
	due, err := w.Store.Dispatch(ctx)
	if err != nil {
		return relayPoll, err
	}
	for _, job := range due {
		queue, err := w.queueOf(ctx, job)
		if err != nil {
			return relayPoll, err
		}
		payload, err := json.Marshal(job)
		if err == nil {
			_, err = client.EnqueueContext(ctx, asynq.NewTask(string(job.Kind), payload),
				asynq.Queue(queue), asynq.TaskID(deliveryID(job)), asynq.MaxRetry(0), asynq.Timeout(noTimeout))
		}
		if err != nil && !errors.Is(err, asynq.ErrTaskIDConflict) {
			return relayPoll, err
		}
	}
	return time.Millisecond, nil
}
