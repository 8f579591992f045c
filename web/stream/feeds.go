package stream

import (
	"context"
	"sync"

	"github.com/gin-gonic/gin"
)

// Feeds serves one kind of stream of tasks' logs. It has a feed for each task that someone watches.
type Feeds[State comparable] struct {
	server      *Server
	newRenderer NewRenderer[State]

	mu     sync.Mutex
	byTask map[string]*feed[State]
}

// NewFeeds returns feeds whose output comes from the given kind of renderer.
func NewFeeds[State comparable](server *Server, newRenderer NewRenderer[State]) *Feeds[State] {
	return &Feeds[State]{server: server, newRenderer: newRenderer, byTask: map[string]*feed[State]{}}
}

// Serve streams a task's log to a client, from the event after ResumeSeq. It sends each stored event once, in order.
func (fs *Feeds[State]) Serve(c *gin.Context, taskID string, out Writer[State]) error {
	after, err := ResumeSeq(c)
	if err != nil {
		return err
	}
	f := fs.join(taskID)
	defer fs.leave(f)
	w := &watcher[State]{feed: f, out: out, lastSeq: after}
	return fs.server.serve(c, func(refresh bool) (<-chan struct{}, error) {
		return w.send(c.Request.Context(), refresh)
	})
}

// join adds a watcher to a task's feed. It starts a feed if there is none, or if the last one has failed.
func (fs *Feeds[State]) join(taskID string) *feed[State] {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	f := fs.byTask[taskID]
	if f == nil || f.latest.Load().err != nil {
		f = &feed[State]{store: fs.server.Store, taskID: taskID, newRenderer: fs.newRenderer}
		// Subscribe before the first read, so that no change falls between the two.
		f.notices = f.store.Hub.Watch(taskID, ephemeralBuffer)
		f.ctx, f.stop = context.WithCancel(context.Background())
		f.latest.Store(&snapshot[State]{superseded: make(chan struct{})})
		fs.byTask[taskID] = f
		go f.run()
	}
	f.watchers.Add(1)
	return f
}

// leave removes a watcher, and stops the feed if that was its last.
func (fs *Feeds[State]) leave(f *feed[State]) {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	if f.watchers.Add(-1) > 0 {
		return
	}
	f.stop()
	if fs.byTask[f.taskID] == f {
		delete(fs.byTask, f.taskID)
	}
}
