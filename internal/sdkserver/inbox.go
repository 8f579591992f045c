package sdkserver

import (
	"context"
	"slices"
)

// inbox orders a session's messages. It is guarded by the session's lock.
type inbox struct {
	// queue is what nothing has taken up yet.
	queue []*message
	// shift is nil while the session is idle.
	shift  *shift
	closed bool
}

// shift is the work between two idle moments.
type shift struct {
	ctx    context.Context
	cancel context.CancelFunc
	over   chan struct{}
	// taken are the messages that are settled when it is over, and answering those of the current run.
	taken, answering []*message
}

func (s *session) deliver(m *message) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.inbox.closed {
		return notFound(s.id)
	}
	s.inbox.queue = append(s.inbox.queue, m)
	if s.inbox.shift == nil {
		s.startShift()
	}
	return nil
}

func (s *session) startShift() {
	current := &shift{over: make(chan struct{})}
	current.ctx, current.cancel = context.WithCancel(context.Background())
	s.inbox.shift = current
	go func() {
		for m := s.next(); m != nil; m = s.next() {
			logPanic(func() { s.answer(current, m) })
		}
	}()
}

func steers(m *message) bool { return m.steers }

// next takes the message for a new run, or else ends the shift. One that came too late to steer goes first.
func (s *session) next() *message {
	s.mu.Lock()
	defer s.mu.Unlock()
	current := s.inbox.shift
	wasAborted := current.ctx.Err() != nil
	current.answering = nil
	if !wasAborted && len(s.inbox.queue) > 0 {
		return s.inbox.take(max(0, slices.IndexFunc(s.inbox.queue, steers)))
	}
	if wasAborted {
		s.log.record(aborted{Reason: "user_initiated"})
	}
	idleID := s.log.stream(sessionIdle{Aborted: wasAborted})
	for _, m := range current.taken {
		m.idleID = idleID
		close(m.settled)
	}
	current.cancel()
	close(current.over)
	s.touch()
	s.inbox.shift = nil
	if len(s.inbox.queue) > 0 { // These were sent after the abort.
		s.startShift()
	}
	return nil
}

// nextSteering takes a message for the run in progress, if there is one.
func (s *session) nextSteering() *message {
	s.mu.Lock()
	defer s.mu.Unlock()
	if i := slices.IndexFunc(s.inbox.queue, steers); i >= 0 && s.inbox.shift.ctx.Err() == nil {
		return s.inbox.take(i)
	}
	return nil
}

func (b *inbox) take(i int) *message {
	m := b.queue[i]
	b.queue = slices.Delete(b.queue, i, i+1)
	b.shift.taken = append(b.shift.taken, m)
	b.shift.answering = append(b.shift.answering, m)
	return m
}

// interrupt ends the work and drops what is queued. The channel closes when the session has stopped.
func (s *session) interrupt(forGood bool) <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.inbox.closed = s.inbox.closed || forGood
	current := s.inbox.shift
	if current == nil {
		stopped := make(chan struct{})
		close(stopped)
		return stopped
	}
	current.taken = append(current.taken, s.inbox.queue...)
	s.inbox.queue = nil
	current.cancel()
	return current.over
}

// retireIfIdle reports whether the session is at rest, and if so keeps it that way.
func (s *session) retireIfIdle() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.inbox.closed = s.inbox.closed || s.inbox.shift == nil
	return s.inbox.shift == nil
}
