package session

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/untrusted"
	"github.com/handoff/handoff/internal/workspace"
)

// lastWriteTimeout bounds the write that is made after a stop, which may hold a large pack.
const lastWriteTimeout = time.Minute

// snapshotter records the workspace's files.
type snapshotter func(context.Context) (workspace.Snapshot, error)

func (l *agentLog) checkpoint(ctx context.Context, progress *store.Progress, turn int, take snapshotter) error {
	if l.session.task.Planning() { // The gate refuses edits, and what the shell changes is not kept.
		return nil
	}
	snapshot, err := l.session.safeSnapshot(ctx, take)
	if err != nil {
		return err
	}
	return l.session.addTurn(ctx, progress, snapshot, turn)
}

// safeSnapshot takes a snapshot that is fit to store: it has no secret, and its Git LFS files are stored.
func (s *session) safeSnapshot(ctx context.Context, take snapshotter) (workspace.Snapshot, error) {
	guard := s.secretGuard()
	s.workspace.Clone.Screen = guard.screen
	snapshot, err := take(ctx)
	if err != nil {
		return snapshot, err
	}
	if err := guard.check(ctx, snapshot); err != nil {
		return snapshot, err
	}
	return snapshot, s.keepLargeFiles(ctx, snapshot)
}

// saveRest saves what a stop or a shutdown left in the queue, up to the last end or pause of a turn. If the files
// cannot be saved, the log says why, and the model is later told that the turn's calls were undone.
func (l *agentLog) saveRest() {
	s := l.session
	rest := l.queued
	for len(rest) > 0 && rest[len(rest)-1].turn == 0 {
		rest = rest[:len(rest)-1]
	}
	if charges := chargesIn(l.queued[len(rest):]); len(charges) > 0 {
		rest = append(slices.Clip(rest), entry{events: charges})
	}
	if len(rest) == 0 {
		return
	}
	ctx := context.WithoutCancel(l.running)
	if may, err := s.lease.MayWrite(ctx); err == nil && !may {
		s.keepable = false
		return
	}
	s.changed = l.changed
	progress, err := l.progressOf(ctx, rest, s.lastSnapshot)
	if err != nil {
		s.keepable = false
		message := "The interrupted turn was undone, because " + untrusted.Line(s.mask(err.Error()), 1000) + "."
		warning := event.SessionWarning{WarningType: "checkpoint", Message: message}
		progress = store.Progress{Events: append(chargesIn(rest), event.New(warning))}
	}
	_, err = s.lease.Save(ctx, progress)
	if errors.Is(err, store.ErrLeaseLost) {
		s.stoppedTurn = &progress
	} else if err != nil {
		slog.Warn("saving an interrupted turn failed", "task", s.lease.Subject, "error", s.mask(err.Error()))
	}
}

// chargesIn returns the events that record what the model's calls cost. They count even if their turn is dropped.
func chargesIn(entries []entry) (charges []event.Event) {
	for _, e := range entries {
		for _, recorded := range e.events {
			event.On(recorded, func(event.Usage) { charges = append(charges, recorded) })
		}
	}
	return charges
}

// lastSnapshot ends the workspace's processes, and records what differs from the task's newest checkpoint.
func (s *session) lastSnapshot(ctx context.Context) (workspace.Snapshot, error) {
	stored, err := s.branch.Tree(ctx, s.task)
	if err != nil {
		return workspace.Snapshot{}, err
	}
	return s.workspace.LastSnapshot(ctx, stored)
}

// finishWrites makes the one write that a stopped worker is allowed. The task's next session waits for that write.
func (s *session) finishWrites(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastWriteTimeout)
	defer cancel()
	if s.stoppedTurn != nil {
		err := s.lease.SaveStoppedTurn(ctx, *s.stoppedTurn)
		if err == nil {
			return
		}
		if !store.Superseded(err) {
			slog.Warn("saving a stopped task's last turn failed", "task", s.lease.Subject, "error", s.mask(err.Error()))
		}
	}
	if err := s.lease.FinishWrites(ctx); err != nil {
		slog.Warn("ending a stopped session failed", "task", s.lease.Subject, "error", err)
	}
}
