package web

import (
	"context"
	"sync"
)

// feeds holds those that are watched. Its zero value is ready.
type feeds struct {
	mu   sync.Mutex
	open map[feedKey]*feed
}

func (s *server) joinFeed(key feedKey) *feed {
	s.feeds.mu.Lock()
	defer s.feeds.mu.Unlock()
	f := s.feeds.open[key]
	if f == nil || f.newest.Load().err != nil {
		// Watching comes before the first read, so that nothing falls between them.
		f = &feed{server: s, feedKey: key, notices: s.store.Hub.Watch(key.taskID, ephemeralRoom)}
		f.ctx, f.stop = context.WithCancel(context.Background())
		f.newest.Store(&edition{superseded: make(chan struct{})})
		if s.feeds.open == nil {
			s.feeds.open = map[feedKey]*feed{}
		}
		s.feeds.open[key] = f
		go f.run()
	}
	f.watchers.Add(1)
	return f
}

func (f *feed) leave() {
	f.feeds.mu.Lock()
	defer f.feeds.mu.Unlock()
	if f.watchers.Add(-1) > 0 {
		return
	}
	f.stop()
	if f.feeds.open[f.feedKey] == f {
		delete(f.feeds.open, f.feedKey)
	}
}

func (f *feeds) taskIDs() (ids []string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for key := range f.open {
		ids = append(ids, key.taskID)
	}
	return ids
}
