package session

import (
	"context"
	"log/slog"
	"time"

	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/workspace"
	"github.com/handoff/handoff/internal/workspace/rewind"
)

// stoppedTurnTimeout bounds the checkpoint that is taken after a stop.
const stoppedTurnTimeout = time.Minute

// endingTurn is the end of a turn, with what the turn had changed before its checkpoint.
type endingTurn struct {
	entry
	changed rewind.Turn
}

func (l *agentLog) checkpoint(
	ctx context.Context, progress *store.Progress, turn int, take func(context.Context) (workspace.Snapshot, error),
) error {
	if l.task.Planning() { // The gate refuses edits, and what the shell changes is not kept.
		return nil
	}
	snapshot, err := take(ctx)
	if err == nil {
		err = l.refuseSecretsIn(ctx, snapshot)
	}
	if err != nil {
		return err
	}
	return l.addCheckpoint(ctx, progress, snapshot, l.task.DiffBase(), turn)
}

// keepStoppedTurn saves a turn whose checkpoint a stop cut short. The files are still that turn's, since
// no call overlaps a checkpoint. If it fails, the model is told that the turn was undone, as after a crash.
func (l *agentLog) keepStoppedTurn() {
	if l.ending == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(l.ctx), stoppedTurnTimeout)
	defer cancel()
	if err := l.saveEnding(ctx); err != nil && !store.Superseded(err) {
		slog.Warn("saving a stopped task's last turn failed", "task", l.lease.Subject, "error", l.mask(err.Error()))
	}
}

// standDown lets a task that was stopped and continued go on at once. Without it the next session starts a little later.
func (s *session) standDown(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastWordTimeout)
	defer cancel()
	if err := s.lease.StandDown(ctx); err != nil {
		slog.Warn("ending a stopped session failed", "task", s.lease.Subject, "error", err)
	}
}

func (l *agentLog) saveEnding(ctx context.Context) error {
	current, err := l.Store.Task(ctx, l.lease.Subject)
	if err != nil || current.Phase != task.Stopped && current.Phase != task.Queued {
		return err
	}
	stored, err := l.branch.Tree(ctx, current)
	if err != nil {
		return err
	}
	var progress store.Progress
	l.changed = l.ending.changed
	take := func(ctx context.Context) (workspace.Snapshot, error) { return l.workspace.LastSnapshot(ctx, stored) }
	if err := l.checkpoint(ctx, &progress, l.ending.turn, take); err != nil {
		return err
	}
	progress.Events = append(progress.Events, l.ending.events...)
	return l.lease.SaveStoppedTurn(ctx, progress)
}
