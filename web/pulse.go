package web

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/handoff/handoff/internal/plainjson"
	"github.com/handoff/handoff/internal/store"
)

// pulse is what a node reads once in each rereadInterval, for all who watch any task.
type pulse struct {
	access         store.AccessStamp
	lastTaskChange int64
	// lastSeqs has the tasks that were watched.
	lastSeqs map[string]int64
	// banners is by whether the visitor is an admin.
	banners map[bool]string
}

// pulses holds the newest. Its zero value is ready.
type pulses struct {
	mu   sync.Mutex
	due  time.Time
	read func() (*pulse, error)
}

// nextPulse goes by the clock, so that all feeds wake together.
func nextPulse() time.Time { return time.Now().Truncate(rereadInterval).Add(rereadInterval) }

func (s *server) pulseAt(due time.Time) (*pulse, error) {
	s.pulses.mu.Lock()
	if !due.Equal(s.pulses.due) {
		s.pulses.due = due
		s.pulses.read = sync.OnceValues(s.readPulse)
	}
	read := s.pulses.read
	s.pulses.mu.Unlock()
	return read()
}

func (s *server) readPulse() (*pulse, error) {
	ctx, cancel := context.WithTimeout(context.Background(), readingTimeout)
	defer cancel()
	access, accessErr := s.store.AccessStamp(ctx)
	changed, changedErr := s.store.LastTaskChange(ctx)
	seqs, seqsErr := s.store.LastSeqs(ctx, s.feeds.taskIDs())
	p := &pulse{access, changed, seqs, map[bool]string{}}
	err := cmp.Or(accessErr, changedErr, seqsErr)
	for _, isAdmin := range []bool{false, true} {
		html, renderErr := s.render("banners", s.bannersFor(ctx, audience{isAdmin: isAdmin}.standIn()))
		p.banners[isAdmin] = plainjson.Escape(html)
		err = cmp.Or(err, renderErr)
	}
	return p, err
}
