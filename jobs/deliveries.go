package jobs

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/hibiken/asynq"

	"github.com/handoff/handoff/internal/store"
)

// noTimeout replaces asynq's default of 30 minutes. The task's lifecycle enforces its own time limits.
const noTimeout = 365 * 24 * time.Hour

// deliveryID identifies one dispatch of a job. It includes the generation, because asynq keeps the ID of a delivery
// whose worker died, and would refuse the next delivery as a duplicate.
func deliveryID(job store.Job) string {
	return fmt.Sprintf("%s:%s:%d", job.Kind, job.Subject, job.Generation)
}

// enqueue hands dispatched jobs to asynq. If it fails part of the way, the sweeper later finds the jobs that never
// reached the broker.
func (b *Broker) enqueue(ctx context.Context, due []store.Job) error {
	// An asynq client registers each queue only once. A long-lived client would not register the queue again after
	// Redis was emptied, and the sweeper could then not list it.
	client := asynq.NewClientFromRedisClient(b.client)
	for _, job := range due {
		if err := b.enqueueOne(ctx, client, job); err != nil {
			return fmt.Errorf("enqueuing %s: %w", deliveryID(job), err)
		}
	}
	return nil
}

func (b *Broker) enqueueOne(ctx context.Context, client *asynq.Client, job store.Job) error {
	payload, err := json.Marshal(job)
	if err != nil {
		return err
	}
	options := []asynq.Option{asynq.Queue(queueOf(job)), asynq.MaxRetry(0), asynq.Timeout(noTimeout)}
	delivery := asynq.NewTask(string(job.Kind), payload, options...)
	if b.embedded != nil {
		return b.enqueueEmbedded(ctx, client, delivery)
	}
	_, err = client.EnqueueContext(ctx, delivery, asynq.TaskID(deliveryID(job)))
	if errors.Is(err, asynq.ErrTaskIDConflict) {
		return nil // Redis already has this delivery.
	}
	return err
}

// deleteQueue removes a queue that nobody will read again. The sweeper dispatches its jobs anew.
func (b *Broker) deleteQueue(queue string) {
	// Most often the error says that the queue was never used.
	_ = asynq.NewInspectorFromRedisClient(b.client).DeleteQueue(queue, true)
}

// pendingDeliveries returns the deliveryID of every job that is waiting for a worker in the given queues.
func (b *Broker) pendingDeliveries(queues []string) (map[string]bool, error) {
	inspector := asynq.NewInspectorFromRedisClient(b.client)
	pending := map[string]bool{}
	for _, queue := range queues {
		// Read a single page: with several, deliveries would be missed as workers shorten the queue.
		deliveries, err := inspector.ListPendingTasks(queue, asynq.PageSize(math.MaxInt32))
		if err != nil && !errors.Is(err, asynq.ErrQueueNotFound) {
			return nil, fmt.Errorf("listing the queue %s: %w", queue, err)
		}
		for _, delivery := range deliveries {
			var job store.Job
			if json.Unmarshal(delivery.Payload, &job) == nil {
				pending[deliveryID(job)] = true
			}
		}
	}
	return pending, nil
}
