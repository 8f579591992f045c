package stream

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/handoff/handoff/internal/store"
)

const (
	// minQueueInterval is the least time between two readings of one view.
	minQueueInterval = 300 * time.Millisecond
	// batchWindow lets all whom one change has woken join the same reading.
	batchWindow = 15 * time.Millisecond
)

// QueueFeed reads the queue once for all who watch it through the same filter. Its zero value is ready.
type QueueFeed struct {
	mu    sync.Mutex
	reads map[string]*sharedRead
}

// sharedRead shows every change from before its start.
type sharedRead struct {
	start  time.Time
	result func() (store.Queue, error)
}

type QueueLoader func(context.Context, store.TaskFilter) (store.Queue, error)

// Read returns the queue as it was at the moment or later. The result is shared, so it must not be changed.
func (f *QueueFeed) Read(moment time.Time, filter store.TaskFilter, read QueueLoader) (store.Queue, error) {
	key := fmt.Sprintf("%#v", filter)
	f.mu.Lock()
	reading := f.reads[key]
	if reading == nil || reading.start.Before(moment) {
		wait := batchWindow
		if reading != nil {
			wait = max(wait, minQueueInterval-time.Since(reading.start))
		}
		reading = f.schedule(key, wait, func(ctx context.Context) (store.Queue, error) { return read(ctx, filter) })
	}
	f.mu.Unlock()
	time.Sleep(time.Until(reading.start))
	return reading.result()
}

func (f *QueueFeed) schedule(
	key string, wait time.Duration, read func(context.Context) (store.Queue, error),
) *sharedRead {
	reading := &sharedRead{time.Now().Add(wait), sync.OnceValues(func() (store.Queue, error) {
		ctx, cancel := context.WithTimeout(context.Background(),
			readTimeout) // It outlives the watcher who asked first.
		defer cancel()
		return read(ctx)
	})}
	if f.reads == nil {
		f.reads = map[string]*sharedRead{}
	}
	f.reads[key] = reading
	time.AfterFunc(RefreshInterval, func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		if f.reads[key] == reading {
			delete(f.reads, key)
		}
	})
	return reading
}
