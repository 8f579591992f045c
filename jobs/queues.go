package jobs

import (
	"context"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/store"
)

// Sessions and notices have queues of their own, so that neither a long one nor a slow receiver holds up a push or a webhook.
const sessionQueue, quickQueue, noticeQueue = "sessions", "quick", "notices"

// labelledQueue is shared by the workers that have exactly those labels.
func labelledQueue(worker store.Worker) string {
	return sessionQueue + ":" + strings.Join(slices.Sorted(slices.Values(worker.Labels)), ",")
}

// queueOf sends a session that needs labels to a worker that has them. While there is none, any worker takes it, and says so.
func (w *Worker) queueOf(ctx context.Context, job store.Job) (string, error) {
	if job.Kind == store.NoticeJob {
		return noticeQueue, nil
	}
	if job.Kind != store.SessionJob {
		return quickQueue, nil
	}
	t, err := w.Store.Task(ctx, job.Subject)
	if err != nil || len(t.RunsOn) == 0 {
		return sessionQueue, nil //nolint:nilerr // The handler will meet the same fault, and it must not hold up other jobs.
	}
	workers, err := w.Store.Workers(ctx)
	for _, worker := range workers {
		if worker.Problem == "" && worker.Labels.Cover(t.RunsOn) {
			return labelledQueue(worker), nil
		}
	}
	return sessionQueue, err
}
