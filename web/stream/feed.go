package stream

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/live"
	"github.com/handoff/handoff/internal/store"
)

const (
	// A feed pauses between reads so that events arrive in batches. It pauses longer if it has many watchers.
	minPause        = 50 * time.Millisecond
	pausePerWatcher = 100 * time.Microsecond

	// keptChunks is how many rendered chunks a feed holds. A watcher that is further behind reads the database.
	keptChunks = 32
	// eventsPerChunk is the most stored events that are read and rendered at a time.
	eventsPerChunk = 400
	// ephemeralBuffer is how many ephemeral events can wait for a feed. Any more are dropped.
	ephemeralBuffer = 1024
)

// Renderer turns a task's log into the text of one kind of stream. Its output is shared by all watchers, so it must
// not depend on the visitor. State is whatever the stream shows besides the log.
type Renderer[State comparable] interface {
	// Render is given each stored event once, in order, with the ephemeral events that arrived meanwhile.
	Render(ctx context.Context, stored, ephemeral []event.Event) (string, error)
	// State is called after Render. Reload means that the task may have changed in the database.
	State(ctx context.Context, reload bool) (State, error)
}

// NewRenderer returns a Renderer for the events of a task that follow the sequence number after.
type NewRenderer[State comparable] func(ctx context.Context, taskID string, after int64) (Renderer[State], error)

// Chunk is the rendered text of the stored events in the range (After, LastSeq].
// The range is empty if the chunk has only ephemeral events.
type Chunk struct {
	After, LastSeq int64
	Text           string
}

// snapshot is a feed's output at one moment. Once it is published it never changes, so watchers need no lock.
type snapshot[State comparable] struct {
	// chunks holds the last keptChunks chunks. chunkCount is how many were ever added.
	chunks     []Chunk
	chunkCount int
	// lastSeq is the sequence number of the newest event that the feed has read.
	lastSeq int64
	state   State
	// err ends the feed and its streams.
	err error
	// superseded is closed when the feed publishes a newer snapshot.
	superseded chan struct{}
}

func (s *snapshot[State]) addChunk(storedEvents int, text string) {
	if storedEvents == 0 && text == "" {
		return
	}
	chunk := Chunk{After: s.lastSeq, LastSeq: s.lastSeq + int64(storedEvents), Text: text}
	kept := s.chunks[max(0, len(s.chunks)-keptChunks+1):]
	s.chunks = slices.Concat(kept, []Chunk{chunk}) // A copy, because older snapshots share the array.
	s.chunkCount++
	s.lastSeq = chunk.LastSeq
}

// chunksSince returns the chunks that were added after an older snapshot, as far as they are still kept.
func (s *snapshot[State]) chunksSince(older *snapshot[State]) []Chunk {
	added := s.chunkCount - older.chunkCount
	return s.chunks[max(0, len(s.chunks)-added):]
}

// feed reads and renders one task's log for all who watch it on this node.
type feed[State comparable] struct {
	store       *store.Store
	taskID      string
	newRenderer NewRenderer[State]
	notices     *live.Watcher
	// ctx ends, through stop, when the last watcher leaves.
	ctx      context.Context
	stop     func()
	watchers atomic.Int64
	latest   atomic.Pointer[snapshot[State]]

	// mu lets one update run at a time, and guards renderer.
	mu       sync.Mutex
	renderer Renderer[State]
}

// run updates the feed whenever its task changes, until the feed is stopped or fails.
func (f *feed[State]) run() {
	defer f.notices.Stop()
	ticker := time.NewTicker(RefreshInterval)
	defer ticker.Stop()
	for {
		reload := true
		var ephemeral []event.Event
		select {
		case <-f.ctx.Done():
			return
		case <-f.notices.Changed:
		case <-ticker.C: // A notice may have been lost, and changes to other tasks can flag this one.
		case e := <-f.notices.Events:
			reload = false
			ephemeral = append(ephemeral, e)
		}
		if f.update(reload, ephemeral).err != nil {
			return
		}
		time.Sleep(max(minPause, time.Duration(f.watchers.Load())*pausePerWatcher))
	}
}

// update returns a snapshot that has every event that was stored before the call, and publishes it if it is new.
// An error or a panic becomes the feed's last snapshot.
func (f *feed[State]) update(reload bool, ephemeral []event.Event) *snapshot[State] {
	f.mu.Lock()
	defer f.mu.Unlock()
	last := f.latest.Load()
	if last.err != nil {
		return last
	}
	for range len(f.notices.Events) {
		select {
		case e := <-f.notices.Events:
			ephemeral = append(ephemeral, e)
		default: // run has received the event meanwhile, and will pass it to the next update.
		}
	}

	next := *last
	next.err = fault.CatchPanic(func() error { return f.readInto(&next, reload, ephemeral) })
	if next.err == nil && next.chunkCount == last.chunkCount && next.state == last.state &&
		next.lastSeq == last.lastSeq {
		return last
	}
	next.superseded = make(chan struct{})
	f.latest.Store(&next)
	close(last.superseded)
	return &next
}

// readInto adds the new events and the current state to a snapshot. The first call starts at the end of the log.
func (f *feed[State]) readInto(next *snapshot[State], reload bool, ephemeral []event.Event) (err error) {
	ctx, cancel := context.WithTimeout(f.ctx, readTimeout)
	defer cancel()
	if f.renderer == nil {
		next.lastSeq, err = f.store.LastSeq(ctx, f.taskID)
		if err != nil {
			return fmt.Errorf("finding the end of the log: %w", err)
		}
		f.renderer, err = f.newRenderer(ctx, f.taskID, next.lastSeq)
		if err != nil {
			return err
		}
	}
	for {
		stored, err := f.store.Events(ctx, f.taskID, next.lastSeq, eventsPerChunk)
		if err != nil {
			return fmt.Errorf("reading the log: %w", err)
		}
		text, err := f.renderer.Render(ctx, stored, ephemeral)
		if err != nil {
			return fmt.Errorf("rendering the log: %w", err)
		}
		next.addChunk(len(stored), text)
		ephemeral = nil
		reload = reload || len(stored) > 0
		if len(stored) < eventsPerChunk {
			break
		}
	}
	next.state, err = f.renderer.State(ctx, reload)
	return err
}
