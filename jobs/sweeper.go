package jobs

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/handoff/handoff/internal/metrics"
)

// sweep makes stuck jobs due again: those whose worker stopped renewing its lease, and those that the broker lost.
func (w *Worker) sweep(ctx context.Context) error {
	taken, err := w.Store.ExpireLeases(ctx)
	if taken > 0 {
		metrics.LeasesExpired(taken)
		slog.Warn("took back the jobs of a silent worker", "jobs", taken)
	}
	if err != nil {
		return fmt.Errorf("expiring leases: %w", err)
	}
	return w.recoverLostDeliveries(ctx)
}

// recoverLostDeliveries returns a dispatched job to the outbox if no worker has claimed it for a while, unless the job
// is still waiting in a shared queue that a live worker reads. A worker's private queue never holds a job for longer,
// since that worker may be dead.
func (w *Worker) recoverLostDeliveries(ctx context.Context) error {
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
	var queues []string
	for _, job := range unclaimed {
		queue := queueOf(job)
		if served[queue] && !slices.Contains(queues, queue) {
			queues = append(queues, queue)
		}
	}
	pending, err := w.Broker.pendingDeliveries(queues)
	if err != nil {
		return err
	}
	for _, job := range unclaimed {
		if pending[deliveryID(job)] {
			continue
		}
		if err := w.Store.Undispatch(ctx, job); err != nil {
			return fmt.Errorf("returning %s to the outbox: %w", deliveryID(job), err)
		}
	}
	return nil
}
