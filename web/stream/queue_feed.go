package stream

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/handoff/handoff/internal/store"
)

const (
	// minQueueInterval is the least time between two reads with the same filter.
	minQueueInterval = 300 * time.Millisecond
	// batchWindow delays a read, so that all the watchers whom one change woke can share it.
	batchWindow = 15 * time.Millisecond
)

// QueueFeed reads the queue once for all who watch it through the same filter. Its zero value is ready.
type QueueFeed struct {
	mu    sync.Mutex
	reads map[string]*sharedRead
}

// sharedRead is one query of the queue. Its result has every change that was made before start.
type sharedRead struct {
	start  time.Time
	result func() (store.Queue, error)
}

// QueueLoader reads the queue from the database.
type QueueLoader func(context.Context, store.TaskFilter) (store.Queue, error)

// Read returns the queue as it was at notBefore or later. Callers share the result, and must not modify it.
func (f *QueueFeed) Read(notBefore time.Time, filter store.TaskFilter, load QueueLoader) (store.Queue, error) {
	key := fmt.Sprintf("%#v", filter)
	f.mu.Lock()
	shared := f.reads[key]
	if shared == nil || shared.start.Before(notBefore) {
		wait := batchWindow
		if shared != nil {
			wait = max(wait, minQueueInterval-time.Since(shared.start))
		}
		shared = f.schedule(key, wait, func(ctx context.Context) (store.Queue, error) { return load(ctx, filter) })
	}
	f.mu.Unlock()
	time.Sleep(time.Until(shared.start))
	return shared.result()
}

// schedule registers a read that may start after wait, and is forgotten after RefreshInterval. The caller holds f.mu.
func (f *QueueFeed) schedule(
	key string, wait time.Duration, load func(context.Context) (store.Queue, error),
) *sharedRead {
	result := sync.OnceValues(func() (store.Queue, error) {
		// Other watchers wait for the result, so the read must not end with the request that started it.
		ctx, cancel := context.WithTimeout(context.Background(), readTimeout)
		defer cancel()
		return load(ctx)
	})
	shared := &sharedRead{start: time.Now().Add(wait), result: result}
	if f.reads == nil {
		f.reads = map[string]*sharedRead{}
	}
	f.reads[key] = shared
	time.AfterFunc(RefreshInterval, func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		if f.reads[key] == shared {
			delete(f.reads, key)
		}
	})
	return shared
}
