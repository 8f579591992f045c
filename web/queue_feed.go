package web

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/handoff/handoff/internal/store"
)

const (
	// queuePause is the least time between two readings of one view.
	queuePause = 300 * time.Millisecond
	// gathering lets all whom one change has woken join the same reading.
	gathering      = 15 * time.Millisecond
	readingTimeout = 30 * time.Second
)

// queueFeed reads the queue once for all who watch it through the same filter. Its zero value is ready.
type queueFeed struct {
	mu       sync.Mutex
	readings map[string]*queueReading
}

// queueReading shows every change from before its start.
type queueReading struct {
	start  time.Time
	result func() (store.Queue, error)
}

type queueReader func(context.Context, store.TaskFilter) (store.Queue, error)

// since returns the queue as it was at the moment or later. The result is shared, so it must not be changed.
func (f *queueFeed) since(moment time.Time, filter store.TaskFilter, read queueReader) (store.Queue, error) {
	key := fmt.Sprintf("%#v", filter)
	f.mu.Lock()
	reading := f.readings[key]
	if reading == nil || reading.start.Before(moment) {
		wait := gathering
		if reading != nil {
			wait = max(wait, queuePause-time.Since(reading.start))
		}
		reading = f.schedule(key, wait, func(ctx context.Context) (store.Queue, error) { return read(ctx, filter) })
	}
	f.mu.Unlock()
	time.Sleep(time.Until(reading.start))
	return reading.result()
}

func (f *queueFeed) schedule(
	key string, wait time.Duration, read func(context.Context) (store.Queue, error),
) *queueReading {
	reading := &queueReading{time.Now().Add(wait), sync.OnceValues(func() (store.Queue, error) {
		ctx, cancel := context.WithTimeout(context.Background(),
			readingTimeout) // It outlives the watcher who asked first.
		defer cancel()
		return read(ctx)
	})}
	if f.readings == nil {
		f.readings = map[string]*queueReading{}
	}
	f.readings[key] = reading
	time.AfterFunc(rereadInterval, func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		if f.readings[key] == reading {
			delete(f.readings, key)
		}
	})
	return reading
}
