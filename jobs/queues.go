package jobs

import (
	"cmp"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/store"
)

// Sessions and outgoing webhooks (notices) have queues of their own, so that neither a long session nor a slow receiver
// delays the quick jobs, such as pushes.
const sessionQueue, quickQueue, noticeQueue = "sessions", "quick", "notices"

// labelledQueue names the session queue that is shared by all workers with exactly this worker's labels.
func labelledQueue(worker store.Worker) string {
	if len(worker.Labels) == 0 {
		return sessionQueue
	}
	return sessionQueue + ":" + strings.Join(slices.Sorted(slices.Values(worker.Labels)), ",")
}

// privateQueue names the queue that only one worker reads, for the sessions whose workspaces it has kept.
func privateQueue(worker store.Worker) string { return "worker:" + worker.ID }

// queueOf returns the queue that a dispatched job goes to.
func queueOf(job store.Job) string {
	if job.Kind == store.NoticeJob {
		return noticeQueue
	}
	return cmp.Or(job.Queue, quickQueue)
}

// queueForLabels chooses the queue for a session that needs the labels runsOn. It returns own, this worker's queue, if
// that queue's workers have the labels, and "" if only other workers do. If no healthy worker has them, it returns the
// general queue, so that some worker takes the session and reports the missing labels.
func queueForLabels(runsOn []string, own string, workers []store.Worker) string {
	queue := sessionQueue
	for _, worker := range workers {
		if worker.Problem == "" && worker.Labels.Cover(runsOn) {
			if labelledQueue(worker) == own {
				return own
			}
			queue = ""
		}
	}
	return queue
}
