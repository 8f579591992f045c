package workspace

import (
	"context"
	"runtime"
	"sync"
	"time"
)

const (
	// A sandbox rests when it has been unused for idleBeforeRest, or for pauseBeforeRest once a pause is expected.
	idleBeforeRest, pauseBeforeRest = 2 * time.Second, 30 * time.Millisecond
	// A sandbox goes on without its place after longestStay, or once a command has taken longestCommand, which is probably waiting.
	longestStay, longestCommand = 2 * time.Second, 500 * time.Millisecond
)

// places bounds the sandboxes that have just started or woken. When the processors are behind, the others
// wait here, where that takes no memory.
var places = make(chan struct{}, 6*runtime.GOMAXPROCS(0))

// waking follows whether one sandbox is awake.
type waking struct {
	mu    sync.Mutex
	users int
	// timer puts the sandbox to rest, and is nil while it rests or is in use.
	timer *time.Timer
	// vacate gives up its place, and is nil while it rests.
	vacate func()
}

// enter waits for a place if the sandbox rests, and returns what gives that up. The caller must leave, also after an error.
func (r *room) enter(ctx context.Context) (vacate func(), err error) {
	w := &r.waking
	w.mu.Lock()
	w.users = w.users + 1
	w.timer = nil
	vacate = w.vacate
	w.mu.Unlock()
	if vacate != nil {
		return vacate, nil
	}
	select {
	case places <- struct{}{}:
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	vacate = sync.OnceFunc(func() { <-places })
	time.AfterFunc(longestStay, vacate)
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.vacate != nil {
		vacate() // Another call has woken it meanwhile.
	} else {
		w.vacate = vacate
	}
	return w.vacate, nil
}

func (r *room) leave() {
	r.waking.mu.Lock()
	r.waking.users--
	r.waking.mu.Unlock()
	r.restAfter(idleBeforeRest)
}

// ExpectPause says that the sandbox will not be needed for a while, as when a turn has ended.
func (r *room) ExpectPause() { r.restAfter(pauseBeforeRest) }

func (r *room) restAfter(wait time.Duration) {
	w := &r.waking
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.users > 0 || w.vacate == nil {
		return
	}
	var timer *time.Timer
	timer = time.AfterFunc(wait, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		if w.timer == timer {
			w.vacate()
			w.timer = nil
			w.vacate = nil
			r.rest()
		}
	})
	w.timer = timer
}

func (r *room) rest() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.box != nil {
		r.box.Rest()
	}
}
