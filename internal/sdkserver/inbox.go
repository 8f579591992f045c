package sdkserver

import (
	"context"
	"slices"
)

// inbox orders a session's messages. It is guarded by the session's lock.
type inbox struct {
	// queue holds the messages that no run has taken yet.
	queue []*message
	// busy is nil while the session is idle.
	busy   *busyPeriod
	closed bool
}

// busyPeriod is the time from when an idle session gets a message until it is idle again. It may span several runs.
type busyPeriod struct {
	ctx    context.Context
	cancel context.CancelFunc
	over   chan struct{}
	// taken holds the messages whose senders are woken when the period ends. answering holds those of the current run.
	taken, answering []*message
}

// deliver queues a message, and wakes the session if it is idle.
func (s *session) deliver(m *message) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.inbox.closed {
		return notFound(s.id)
	}
	s.inbox.queue = append(s.inbox.queue, m)
	if s.inbox.busy == nil {
		s.startBusyPeriod()
	}
	return nil
}

// startBusyPeriod starts the goroutine that answers the queued messages. The caller must hold s.mu.
func (s *session) startBusyPeriod() {
	current := &busyPeriod{over: make(chan struct{})}
	current.ctx, current.cancel = context.WithCancel(context.Background())
	s.inbox.busy = current
	go func() {
		for m := s.next(); m != nil; m = s.next() {
			logPanic(func() { s.answer(current, m) })
		}
	}()
}

func steers(m *message) bool { return m.steers }

// next takes the message for a new run. If there is none, it ends the busy period and returns nil. A steering message
// that missed its run goes first.
func (s *session) next() *message {
	s.mu.Lock()
	defer s.mu.Unlock()
	current := s.inbox.busy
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
		close(m.done)
	}
	current.cancel()
	close(current.over)
	s.touch()
	s.inbox.busy = nil
	if len(s.inbox.queue) > 0 { // These were sent after the abort.
		s.startBusyPeriod()
	}
	return nil
}

// nextSteering takes a queued message that should join the run in progress, or returns nil.
func (s *session) nextSteering() *message {
	s.mu.Lock()
	defer s.mu.Unlock()
	if i := slices.IndexFunc(s.inbox.queue, steers); i >= 0 && s.inbox.busy.ctx.Err() == nil {
		return s.inbox.take(i)
	}
	return nil
}

func (b *inbox) take(i int) *message {
	m := b.queue[i]
	b.queue = slices.Delete(b.queue, i, i+1)
	b.busy.taken = append(b.busy.taken, m)
	b.busy.answering = append(b.busy.answering, m)
	return m
}

// interrupt cancels the work and drops the queued messages. The returned channel closes when the session has stopped.
// If permanently is set, later messages are refused.
func (s *session) interrupt(permanently bool) <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.inbox.closed = s.inbox.closed || permanently
	current := s.inbox.busy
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

// closeInboxIfIdle reports whether the session is idle. If so, it refuses all later messages, so that the
// session stays idle.
func (s *session) closeInboxIfIdle() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.inbox.closed = s.inbox.closed || s.inbox.busy == nil
	return s.inbox.busy == nil
}
