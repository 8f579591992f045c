package git

import (
	"context"
	"sync"
	"time"
)

// coalescer lets concurrent callers with the same key share one run of git. Unlike with singleflight, a caller only
// gets the result of a run that began after it asked, so the result is never out of date.
type coalescer[K comparable] struct {
	mu   sync.Mutex
	runs map[K]*sharedRun
}

type sharedRun struct {
	callers int
	// lock guards the fields below, which describe the newest run. It is a channel so that waiting can be cancelled.
	lock   chan struct{}
	began  time.Time
	answer string
	err    error
}

func (s *coalescer[K]) do(ctx context.Context, key K, run func() (string, error)) (string, error) {
	asked := time.Now()
	r, leave := s.join(key)
	defer leave()
	select {
	case r.lock <- struct{}{}:
		defer func() { <-r.lock }()
	case <-ctx.Done():
		return "", context.Cause(ctx)
	}
	if r.began.After(asked) {
		return r.answer, r.err
	}
	began := time.Now()
	answer, err := run()
	if ctx.Err() == nil { // A cancelled run's error is not shared with the other callers.
		r.began = began
		r.answer = answer
		r.err = err
	}
	return answer, err
}

func (s *coalescer[K]) join(key K) (_ *sharedRun, leave func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.runs == nil {
		s.runs = map[K]*sharedRun{}
	}
	r := s.runs[key]
	if r == nil {
		r = &sharedRun{lock: make(chan struct{}, 1)}
		s.runs[key] = r
	}
	r.callers++
	return r, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		r.callers--
		if r.callers == 0 {
			delete(s.runs, key)
		}
	}
}
