package jobs

import (
	"context"
	"sync"
	"time"

	"github.com/handoff/handoff/internal/live"
	"github.com/handoff/handoff/internal/store"
)

// occupy counts a delivered session against the worker's slots, until the function that it returns is called.
func (w *Worker) occupy(job store.Job) (vacate func()) {
	if job.Kind != store.SessionJob {
		return func() {}
	}
	w.occupied.Add(1)
	return func() {
		w.occupied.Add(-1)
		w.Store.Hub.Deliver(live.Notice{Topic: live.Sessions})
	}
}

func (w *Worker) freeSlots() int { return w.Concurrency - int(w.occupied.Load()) }

// dispatchSessions dispatches only as many sessions as this worker could start now. The others stay in the database,
// where a later session can still overtake them. It also means that a dead or frozen worker is sent nothing.
func (w *Worker) dispatchSessions(ctx context.Context, self store.Worker) ([]store.Job, time.Time, error) {
	if w.freeSlots() <= 0 {
		return nil, time.Time{}, nil
	}
	if w.Crowded != nil && w.Crowded(int(w.occupied.Load())) {
		return nil, time.Time{}, nil
	}
	liveWorkers := sync.OnceValues(func() ([]store.Worker, error) { return w.Store.Workers(ctx) })
	ownQueue := labelledQueue(self)
	offer := store.Offer{
		Caps: w.Caps, Free: w.freeSlots, Queues: []string{sessionQueue, ownQueue},
		QueueFor: func(runsOn []string) (string, error) {
			if len(runsOn) == 0 {
				return sessionQueue, nil
			}
			workers, err := liveWorkers()
			return queueForLabels(runsOn, ownQueue, workers), err
		},
	}
	if w.Broker.embedded == nil {
		offer.Worker = self.ID
		offer.PrivateQueue = privateQueue(self)
		offer.Queues = append(offer.Queues, offer.PrivateQueue)
	}
	return w.Store.DispatchSessions(ctx, offer)
}
