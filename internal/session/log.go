package session

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/live"
	"github.com/handoff/handoff/internal/secret"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

var errUnsaved = errors.New("the turn's files could not be saved")

// agentLog stores the agent's events in order, in the background. That way a turn's checkpoint is taken while the model
// works on the next turn.
type agentLog struct {
	session *session
	// ctx is the agent's context. It is cancelled when a write fails, since no tool may run unrecorded.
	ctx  context.Context
	fail context.CancelCauseFunc
	// storing outlives ctx, so that a worker that shuts down can still finish the turn that it has.
	storing     context.Context
	stopStoring context.CancelFunc
	unwatch     func()
	// hadFaults means that the task has counted faults, which its next finished turn resets.
	hadFaults bool
	// replied means that the model has answered in this run. Closing an interrupted turn alone does not show that a
	// fault is over.
	replied bool
	// ending is the turn whose tool results are stored, but whose checkpoint is not yet.
	ending *endingTurn

	mu     sync.Mutex
	queued []entry
	// drained is closed when the queue has been stored. It is nil while nothing is being stored.
	drained chan struct{}
	err     error
}

// entry is one item of the queue: events, or the end of a turn if turn is set. wrote means that the turn may have
// changed files.
type entry struct {
	events []event.Event
	turn   int
	wrote  bool
}

func (s *session) startLog(ctx context.Context) *agentLog {
	l := &agentLog{session: s, hadFaults: s.task.Outages > 0 || !s.task.RateLimitedSince.IsZero()}
	l.ctx, l.fail = context.WithCancelCause(ctx)
	l.storing, l.stopStoring = context.WithCancel(context.WithoutCancel(ctx))
	// Once the lease is lost nothing more can be stored, so the sandbox's processes are stopped at once.
	workspace := s.workspace
	watched := make(chan struct{})
	cancel := context.AfterFunc(ctx, func() {
		defer close(watched)
		if errors.Is(context.Cause(ctx), store.ErrLeaseLost) {
			l.stopStoring()
			workspace.StopProcesses()
		}
	})
	l.unwatch = func() {
		if !cancel() {
			<-watched
		}
	}
	return l
}

func (l *agentLog) Record(events ...event.Event) { l.enqueue(entry{events: events}) }

func (l *agentLog) Checkpoint(turn int, wrote bool, end event.Event) {
	l.enqueue(entry{events: []event.Event{end}, turn: turn, wrote: wrote})
}

func (l *agentLog) Stream(e event.Event) {
	l.session.runner.Store.Hub.Publish(live.Notice{Topic: l.session.lease.Subject, Event: &e})
}

func (l *agentLog) Flush(ctx context.Context) error {
	l.mu.Lock()
	drained := l.drained
	l.mu.Unlock()
	if drained != nil {
		select {
		case <-drained:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.err
}

func (l *agentLog) Inbox(ctx context.Context) ([]event.Event, error) {
	current, err := l.session.runner.Store.Task(ctx, l.session.lease.Subject)
	if err != nil || len(current.Inbox) == 0 {
		return nil, err
	}
	if err := l.Flush(ctx); err != nil {
		return nil, err
	}
	messages, err := l.session.lease.ReadInbox(ctx)
	if err != nil {
		return nil, err
	}
	return messages, l.session.loadEgress(ctx) // A message may say that a host is now allowed.
}

func (l *agentLog) hasMessage(ctx context.Context) (bool, error) {
	current, err := l.session.runner.Store.Task(ctx, l.session.lease.Subject)
	return slices.ContainsFunc(current.Inbox, func(m task.Message) bool { return m.Author != "" }), err
}

// close ends the log, and returns the first cause of the run's failure, if it failed.
func (l *agentLog) close(runErr error) error {
	l.mu.Lock()
	cause := l.err
	l.mu.Unlock()
	if cause == nil {
		cause = runErr
	}
	l.stopStoring()
	// This only waits for the writer, whose remaining work was cancelled above.
	_ = l.Flush(context.Background())
	l.fail(nil)
	l.unwatch()
	l.keepStoppedTurn()
	return cause
}

func (l *agentLog) enqueue(e entry) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.err != nil {
		return
	}
	l.queued = append(l.queued, e)
	if l.drained == nil {
		l.drained = make(chan struct{})
		go l.drain()
	}
}

func (l *agentLog) drain() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for len(l.queued) > 0 && l.err == nil {
		batch := l.queued
		l.queued = nil
		l.mu.Unlock()
		err := fault.CatchPanic(func() error { return l.store(batch) })
		l.mu.Lock()
		l.err = err
		if err != nil {
			l.fail(err)
		}
	}
	close(l.drained)
	l.drained = nil
}

// store writes a batch in as few transactions as its checkpoints allow.
func (l *agentLog) store(batch []entry) error {
	var progress store.Progress
	for _, e := range batch {
		if e.wrote {
			// Store the tool results first, so that people see them however long the snapshot takes.
			if err := l.write(&progress); err != nil {
				return err
			}
			l.ending = &endingTurn{e, l.session.changed}
			if err := l.checkpoint(l.storing, &progress, e.turn, l.session.workspace.Snapshot); err != nil {
				return fmt.Errorf("%w: %w", errUnsaved, err)
			}
		}
		for _, recorded := range e.events {
			recorded.Data = secret.MaskJSON(recorded.Data, l.session.mask)
			progress.Events = append(progress.Events, recorded)
		}
		l.replied = l.replied || slices.ContainsFunc(e.events, isReply)
		if e.turn > 0 && l.hadFaults && l.replied {
			progress.Fact = task.TurnFinished{}
			l.hadFaults = false
		}
	}
	return l.write(&progress)
}

func isReply(e event.Event) bool { return e.Type == event.AssistantMessage{}.EventType() }

// write stores the progress, if it has events, and empties it.
func (l *agentLog) write(progress *store.Progress) error {
	if len(progress.Events) == 0 {
		return nil
	}
	_, err := l.session.lease.Save(l.storing, *progress)
	*progress = store.Progress{}
	// Only a lost lease is sure to have stored nothing. After any other error, the turn's end may be in the log.
	if !errors.Is(err, store.ErrLeaseLost) {
		l.ending = nil
	}
	return err
}
