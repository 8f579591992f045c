package git

import (
	"context"
	"sync"
	"time"
)

// shared lets callers who want the same thing at the same time have it from one run of git. A caller
// only ever gets the outcome of a run that began after it asked, so no answer is older than its own would be.
type shared[K comparable] struct {
	mu    sync.Mutex
	lines map[K]*line
}

type line struct {
	callers int
	// turn guards the fields below, which are those of the newest run.
	turn   chan struct{}
	began  time.Time
	answer string
	err    error
}

func (s *shared[K]) do(ctx context.Context, key K, run func() (string, error)) (string, error) {
	asked := time.Now()
	l, leave := s.join(key)
	defer leave()
	select {
	case l.turn <- struct{}{}:
		defer func() { <-l.turn }()
	case <-ctx.Done():
		return "", context.Cause(ctx)
	}
	if l.began.After(asked) {
		return l.answer, l.err
	}
	began := time.Now()
	answer, err := run()
	if ctx.Err() == nil { // One caller's stop is not the others' failure.
		l.began = began
		l.answer = answer
		l.err = err
	}
	return answer, err
}

func (s *shared[K]) join(key K) (_ *line, leave func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.lines == nil {
		s.lines = map[K]*line{}
	}
	l := s.lines[key]
	if l == nil {
		l = &line{turn: make(chan struct{}, 1)}
		s.lines[key] = l
	}
	l.callers++
	return l, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		l.callers--
		if l.callers == 0 {
			delete(s.lines, key)
		}
	}
}
