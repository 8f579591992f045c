// Package live notifies watchers of changes. Delivery is not guaranteed, so anything that must not be lost is also in
// the database.
package live

import (
	"sync"

	"github.com/handoff/handoff/internal/event"
)

// Topics other than a task's ID.
const (
	// Queue fires when any task changes.
	Queue = "queue"
	// Jobs fires when a job other than a session is scheduled.
	Jobs = "jobs"
	// Sessions fires when a session is scheduled, claimed or ended, any of which may let another start.
	Sessions = "sessions"
	// Access and Installations fire when GitHub says that people's permissions, or the App's, have changed.
	Access        = "access"
	Installations = "installations"
)

// Notice says that a topic has something new in the database, or carries an ephemeral event.
type Notice struct {
	Topic string       `json:"topic"`
	Event *event.Event `json:"event,omitempty"`
}

// Hub fans notices out. Its zero value is ready to use.
type Hub struct {
	mu       sync.RWMutex
	watchers map[string]map[*Watcher]struct{}
	forward  func(Notice)
}

// Watcher follows one topic.
type Watcher struct {
	// Changed receives a signal after a change. Changes that happen before it is read merge into one signal.
	Changed chan struct{}
	// Events receives ephemeral events. Those that do not fit in its buffer are dropped.
	Events chan event.Event
	stop   func()
}

// Watch follows a topic until Stop is called. buffer is the capacity of the watcher's Events channel.
func (h *Hub) Watch(topic string, buffer int) *Watcher {
	w := &Watcher{Changed: make(chan struct{}, 1), Events: make(chan event.Event, buffer)}
	w.stop = func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		delete(h.watchers[topic], w)
		if len(h.watchers[topic]) == 0 {
			delete(h.watchers, topic)
		}
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.watchers == nil {
		h.watchers = map[string]map[*Watcher]struct{}{}
	}
	if h.watchers[topic] == nil {
		h.watchers[topic] = map[*Watcher]struct{}{}
	}
	h.watchers[topic][w] = struct{}{}
	return w
}

// Stop ends the watch.
func (w *Watcher) Stop() { w.stop() }

// Forward also passes every published notice to send, which must not block.
func (h *Hub) Forward(send func(Notice)) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.forward = send
}

// Publish tells the topic's watchers, here and on other nodes. It never blocks.
func (h *Hub) Publish(notice Notice) {
	h.Deliver(notice)
	h.TellOthers(notice)
}

// TellOthers tells the topic's watchers on other nodes only.
func (h *Hub) TellOthers(notice Notice) {
	h.mu.RLock()
	defer h.mu.RUnlock()
	if h.forward != nil {
		h.forward(notice)
	}
}

// Deliver tells the topic's watchers in this process.
func (h *Hub) Deliver(notice Notice) {
	h.mu.RLock()
	defer h.mu.RUnlock()
	for w := range h.watchers[notice.Topic] {
		if notice.Event != nil {
			trySend(w.Events, *notice.Event)
		} else {
			trySend(w.Changed, struct{}{})
		}
	}
}

// trySend sends a value unless the channel is full.
func trySend[T any](to chan T, value T) {
	select {
	case to <- value:
	default:
	}
}
