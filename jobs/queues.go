package jobs

import (
	"cmp"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/store"
)

// Sessions and notices have queues of their own, so that neither a long one nor a slow receiver holds up a push or a webhook.
const sessionQueue, quickQueue, noticeQueue = "sessions", "quick", "notices"

// labelledQueue is shared by the workers that have exactly those labels.
func labelledQueue(worker store.Worker) string {
	if len(worker.Labels) == 0 {
		return sessionQueue
	}
	return sessionQueue + ":" + strings.Join(slices.Sorted(slices.Values(worker.Labels)), ",")
}

// queueOf returns where a dispatched job belongs.
func queueOf(job store.Job) string {
	if job.Kind == store.NoticeJob {
		return noticeQueue
	}
	return cmp.Or(job.Queue, quickQueue)
}

// queueForLabels returns own if its workers have the labels, and "" if only others do. While none
// has them, any worker takes the session, and says so.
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
