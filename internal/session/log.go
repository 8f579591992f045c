package session

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/live"
	"github.com/handoff/handoff/internal/secret"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/workspace"
	"github.com/handoff/handoff/internal/workspace/rewind"
)

var errUnsaved = errors.New("the turn's files could not be saved")

// agentLog stores the agent's events in order, in the background. That way a turn's checkpoint is taken while the model
// works on the next turn.
type agentLog struct {
	session *session
	// ctx is the agent's context. It is cancelled when a write fails, since no tool may run unrecorded.
	ctx  context.Context
	fail context.CancelCauseFunc
	// running is the session's context.
	running context.Context
	// saving is for snapshots. It ends only with the lease, so that a worker that shuts down still saves its turn.
	saving context.Context
	// storing is for writes. It outlives saving for a while, because a write that is cancelled may have been stored.
	storing context.Context
	unwatch func()
	// hadFaults means that the task has counted faults, which its next finished turn resets.
	hadFaults bool
	// replied means that the model has answered in this run. Closing an interrupted turn alone does not show that a
	// fault is over.
	replied bool
	// changed is the session's field of that name, as of the last write.
	changed rewind.Turn

	mu sync.Mutex
	// queued holds what is not stored yet. After a failure it stays, for saveRest.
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
	l := &agentLog{session: s, hadFaults: s.task.Outages > 0 || !s.task.WaitingSince.IsZero()}
	l.ctx, l.fail = context.WithCancelCause(ctx)
	l.running = ctx
	l.changed = s.changed
	saving, stopSaving := context.WithCancel(context.WithoutCancel(ctx))
	storing, stopStoring := context.WithCancel(context.WithoutCancel(ctx))
	l.saving = saving
	l.storing = storing
	// A stop ends the sandbox's processes at once, and with them any snapshot. saveRest then takes another.
	workspace := s.workspace
	watched := make(chan struct{})
	cancel := context.AfterFunc(ctx, func() {
		defer close(watched)
		if errors.Is(context.Cause(ctx), store.ErrLeaseLost) {
			stopSaving()
			time.AfterFunc(cleanupTimeout, stopStoring)
			workspace.StopProcesses()
		}
	})
	l.unwatch = func() {
		if !cancel() {
			<-watched
		}
		stopSaving()
		stopStoring()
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
	messages, err := l.session.readInbox(ctx)
	if err != nil {
		return nil, err
	}
	return messages, l.session.egress.load(
		ctx,
		l.session.runner.Settings,
		l.session.branch.Repo,
	) // A message may say that a host is now allowed.
}

func (l *agentLog) hasMessage(ctx context.Context) (bool, error) {
	current, err := l.session.runner.Store.Task(ctx, l.session.lease.Subject)
	return slices.ContainsFunc(current.Inbox, func(m task.Message) bool { return m.Author != "" }), err
}

// close ends the log once everything in it is stored, and returns the first cause of the run's failure, if it failed.
func (l *agentLog) close(runErr error) error {
	failure := l.Flush(context.Background())
	l.fail(nil)
	l.unwatch()
	// A signal that shuts the worker down may have killed its snapshot too.
	cutShort := errors.Is(failure, errUnsaved) && l.running.Err() != nil
	if cutShort || errors.Is(failure, store.ErrLeaseLost) {
		l.saveRest()
	} else if failure != nil {
		l.session.keepable = false
	}
	if failure != nil {
		return failure
	}
	return runErr
}

func (l *agentLog) enqueue(e entry) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.queued = append(l.queued, e)
	if l.drained == nil && l.err == nil {
		l.drained = make(chan struct{})
		go l.drain()
	}
}

func (l *agentLog) drain() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for len(l.queued) > 0 && l.err == nil {
		batch := nextBatch(l.queued)
		l.mu.Unlock()
		err := fault.CatchPanic(func() error { return l.store(batch) })
		l.mu.Lock()
		l.err = err
		if err != nil {
			l.fail(err)
		} else {
			l.queued = slices.Delete(l.queued, 0, len(batch))
		}
	}
	close(l.drained)
	l.drained = nil
}

// nextBatch returns the entries for the next transaction. It ends before a snapshot, so that people see the tool
// results however long the snapshot takes.
func nextBatch(queued []entry) []entry {
	if i := slices.IndexFunc(queued[1:], entry.needsSnapshot); i >= 0 {
		return queued[:i+1]
	}
	return queued
}

func (e entry) needsSnapshot() bool { return e.wrote }

// store writes a batch in one transaction.
func (l *agentLog) store(batch []entry) error {
	progress, err := l.progressOf(l.saving, batch, func(ctx context.Context) (workspace.Snapshot, error) {
		return l.session.workspace.Clone.Snapshot(ctx)
	})
	if err != nil {
		return err
	}
	if err := l.write(&progress); err != nil {
		return err
	}
	l.changed = l.session.changed
	return nil
}

// progressOf turns entries into one write. It takes one snapshot at most, because no tool runs while one is queued.
func (l *agentLog) progressOf(ctx context.Context, entries []entry, take snapshotter) (store.Progress, error) {
	var progress store.Progress
	first := slices.IndexFunc(entries, entry.needsSnapshot)
	for i, e := range entries {
		if i == first {
			if err := l.checkpoint(ctx, &progress, e.turn, take); err != nil {
				return progress, fmt.Errorf("%w: %w", errUnsaved, err)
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
	return progress, nil
}

// isReply also takes the end of an engine's turn, which has no message if the model only called tools.
func isReply(e event.Event) bool {
	end, _ := event.As[event.TurnEnd](e)
	return e.Type == event.AssistantMessage{}.EventType() || end.Transcript != nil
}

// write stores the progress, if it has events.
func (l *agentLog) write(progress *store.Progress) error {
	if len(progress.Events) == 0 {
		return nil
	}
	_, err := l.session.lease.Save(l.storing, *progress)
	return err
}
