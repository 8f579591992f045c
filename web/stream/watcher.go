package stream

import (
	"context"
	"fmt"
)

// Writer sends a feed's output to one client, and adds whatever depends on the visitor.
type Writer[State comparable] interface {
	WriteChunk(Chunk)
	// WriteState follows each batch of chunks, even an empty one.
	// Refresh means that RefreshInterval has passed, and that the visitor has just been looked up again.
	WriteState(state State, refresh bool) error
}

// watcher is one client's position in a feed.
type watcher[State comparable] struct {
	feed *feed[State]
	out  Writer[State]
	// lastSeq is the sequence number of the last event that the client has.
	lastSeq int64
	// sent is the last snapshot that was sent, or nil before the first.
	sent *snapshot[State]
}

// send brings the client up to the feed's latest snapshot. The channel closes when there is a newer one.
func (w *watcher[State]) send(ctx context.Context, refresh bool) (<-chan struct{}, error) {
	latest := w.feed.latest.Load()
	if w.sent == nil {
		// The client may have just loaded a page that is newer than the feed.
		latest = w.feed.update(true, nil)
		w.sent = latest
	}
	if latest.err != nil {
		return nil, latest.err
	}
	for _, chunk := range latest.chunksSince(w.sent) {
		if err := w.catchUp(ctx, chunk.After); err != nil {
			return nil, err
		}
		// A client that is ahead of the chunk's start gets the remainder from the next catchUp.
		if chunk.After == w.lastSeq {
			w.write(chunk)
		}
	}
	if err := w.catchUp(ctx, latest.lastSeq); err != nil {
		return nil, err
	}
	w.sent = latest
	return latest.superseded, w.out.WriteState(latest.state, refresh)
}

// catchUp reads and renders events for this client alone, up to and including a sequence number.
// It covers the events from before the client joined, and the chunks that the feed no longer keeps.
func (w *watcher[State]) catchUp(ctx context.Context, target int64) error {
	if w.lastSeq >= target {
		return nil
	}
	renderer, err := w.feed.newRenderer(ctx, w.feed.taskID, w.lastSeq)
	if err != nil {
		return err
	}
	for w.lastSeq < target {
		count := min(target-w.lastSeq, eventsPerChunk)
		stored, err := w.feed.store.Events(ctx, w.feed.taskID, w.lastSeq, int(count))
		if err != nil {
			return fmt.Errorf("reading earlier events: %w", err)
		}
		text, err := renderer.Render(ctx, stored, nil)
		if err != nil {
			return fmt.Errorf("rendering earlier events: %w", err)
		}
		w.write(Chunk{After: w.lastSeq, LastSeq: w.lastSeq + count, Text: text})
	}
	return nil
}

func (w *watcher[State]) write(chunk Chunk) {
	w.out.WriteChunk(chunk)
	w.lastSeq = chunk.LastSeq
}
