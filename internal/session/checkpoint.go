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

// endingTurn is a turn whose checkpoint is being taken. changed is what it had changed before that checkpoint.
type endingTurn struct {
	entry
	changed rewind.Turn
}

func (l *agentLog) checkpoint(
	ctx context.Context, progress *store.Progress, turn int, take func(context.Context) (workspace.Snapshot, error),
) error {
	if l.session.task.Planning() { // The gate refuses edits, and what the shell changes is not kept.
		return nil
	}
	snapshot, err := take(ctx)
	if err == nil {
		err = l.session.refuseSecretsIn(ctx, snapshot)
	}
	if err != nil {
		return err
	}
	return l.session.addCheckpoint(ctx, progress, snapshot, l.session.task.DiffBase(), turn)
}

// keepStoppedTurn saves a turn whose checkpoint was interrupted by a stop. No tool runs during a checkpoint, so the
// files are still as that turn left them. If saving fails, the model is told that the turn was undone.
func (l *agentLog) keepStoppedTurn() {
	if l.ending == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(l.ctx), stoppedTurnTimeout)
	defer cancel()
	if err := l.saveEnding(ctx); err != nil && !store.Superseded(err) {
		slog.Warn("saving a stopped task's last turn failed", "task", l.session.lease.Subject, "error",
			l.session.mask(err.Error()))
	}
}

// finishWrites tells the store that this worker will write nothing more. After a stop, the task's next session waits a
// few
// seconds for that.
func (s *session) finishWrites(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
	defer cancel()
	if err := s.lease.FinishWrites(ctx); err != nil {
		slog.Warn("ending a stopped session failed", "task", s.lease.Subject, "error", err)
	}
}

func (l *agentLog) saveEnding(ctx context.Context) error {
	current, err := l.session.runner.Store.Task(ctx, l.session.lease.Subject)
	if err != nil || current.Phase != task.Stopped && current.Phase != task.Queued {
		return err
	}
	stored, err := l.session.branch.Tree(ctx, current)
	if err != nil {
		return err
	}
	var progress store.Progress
	l.session.changed = l.ending.changed
	take := func(ctx context.Context) (workspace.Snapshot, error) {
		return l.session.workspace.LastSnapshot(ctx, stored)
	}
	if err := l.checkpoint(ctx, &progress, l.ending.turn, take); err != nil {
		return err
	}
	progress.Events = append(progress.Events, l.ending.events...)
	return l.session.lease.SaveStoppedTurn(ctx, progress)
}
