package workspace

import (
	"context"
	"runtime"
	"sync"
	"time"

	"github.com/handoff/handoff/internal/workspace/sandbox"
)

// longestTurn is how long a sandbox keeps its place. One that takes longer is probably waiting, and goes on without.
const longestTurn = 500 * time.Millisecond

// places bounds the sandboxes that have just started or woken. When the processors are behind, the others
// wait here, where that takes no memory.
var places = make(chan struct{}, 12*runtime.GOMAXPROCS(0))

// waking follows whether one sandbox is awake.
type waking struct {
	mu       sync.Mutex
	users    int
	lastUsed time.Time
}

// enter waits for a place if the sandbox is at rest. The caller must leave, also after an error.
func (w *waking) enter(ctx context.Context) error {
	w.mu.Lock()
	wasResting := w.untilRest() <= 0
	w.users++
	w.mu.Unlock()
	if !wasResting {
		return nil
	}
	select {
	case places <- struct{}{}:
		go w.keepPlace(time.Now().Add(longestTurn))
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (w *waking) leave() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.users, w.lastUsed = w.users-1, time.Now()
}

func (w *waking) keepPlace(deadline time.Time) {
	for wait := sandbox.RestAfter; wait > 0; {
		time.Sleep(wait)
		w.mu.Lock()
		wait = min(w.untilRest(), time.Until(deadline))
		w.mu.Unlock()
	}
	<-places
}

// untilRest is the least time before the executor rests.
func (w *waking) untilRest() time.Duration {
	if w.users > 0 {
		return sandbox.RestAfter
	}
	return time.Until(w.lastUsed.Add(sandbox.RestAfter))
}
