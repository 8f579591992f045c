package jobs

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/hibiken/asynq"

	"github.com/handoff/handoff/internal/metrics"
)

// sweep rescues what went silent: the jobs of dead workers, and those that the broker lost.
func (w *Worker) sweep(ctx context.Context) error {
	taken, err := w.Store.ExpireLeases(ctx)
	if taken > 0 {
		metrics.LeasesExpired(taken)
		slog.Warn("took back the jobs of a silent worker", "jobs", taken)
	}
	if err != nil {
		return err
	}
	unclaimed, err := w.Store.Unclaimed(ctx, time.Now().Add(-w.LeaseTerm/3))
	if err != nil || len(unclaimed) == 0 {
		return err
	}
	workers, err := w.Store.Workers(ctx)
	if err != nil {
		return err
	}
	served := map[string]bool{sessionQueue: true, quickQueue: true, noticeQueue: true}
	for _, worker := range workers {
		served[labelledQueue(worker)] = true
	}
	inspector := asynq.NewInspectorFromRedisClient(w.Broker.client)
	for _, job := range unclaimed {
		queue := queueOf(job)
		info, err := inspector.GetTaskInfo(queue, deliveryID(job))
		switch {
		case err == nil && info.State == asynq.TaskStatePending && served[queue]:
			continue // It is waiting for a free worker.
		case err == nil, errors.Is(err, asynq.ErrTaskNotFound), errors.Is(err, asynq.ErrQueueNotFound):
			err = w.Store.Undispatch(ctx, job)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
