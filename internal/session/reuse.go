package session

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

// What a resumed agent is told about its workspace.
const (
	keptNotice = "Your workspace was kept, with your home directory and the files that git ignores. " +
		"Only background processes and /tmp are gone."
	rebuiltNotice = "Your workspace was rebuilt. Its files are as they were last saved, but background processes and " +
		"/tmp are gone, and so is whatever you put in your home directory or in files that git ignores. " +
		"Empty directories, linked worktrees, reflogs and hooks that you installed in .git are gone too. " +
		"Your branches, tags, stash and git configuration are kept."
	systemNotice = " Packages that you installed, and whatever else you changed with sudo, are gone."
)

var errFilesDiffer = errors.New("its files differ from the newest checkpoint")

// reuseWorkspace takes up the workspace that the task's previous session left on this worker. It reports false if there
// is none, or if that one differs from a new workspace with the files of tree.
func (s *session) reuseWorkspace(ctx context.Context, tree string) (_ bool, err error) {
	s.reused = false
	if err := s.requireLabels(s.environment.Plan); err != nil {
		return false, err
	}
	s.inputs, err = s.workspaceInputs(ctx)
	if err != nil {
		return false, err
	}
	idle := s.runner.Idle.take(s.task.ID, s.run)
	if idle == nil {
		return false, nil
	}
	defer idle.close()
	if idle.inputs != s.inputs || s.task.Planning() {
		return false, nil
	}
	s.workspace = idle.ready
	idle.ready = nil
	s.secrets.addMinted(s.workspace.Minted)
	s.workspace.Reconnect(s.egress.network, s.branch.Origin(s.environment.Default.Ref, s.task.BaseRef, s.task.HeadRef))
	if err := s.catchUp(ctx, tree); err != nil {
		s.dropWorkspace()
		if ctx.Err() != nil || store.Superseded(err) {
			return false, err
		}
		slog.Info("a kept workspace is rebuilt", "task", s.task.ID, "reason", s.mask(err.Error()))
		return false, nil
	}
	idle.hold.MoveHold(s.environment)
	s.reused = true
	return true, nil
}

// catchUp checks that a kept workspace has the files of tree, and shows it the commits that were made meanwhile. A
// background process may have written since the last checkpoint, so the files are read again.
func (s *session) catchUp(ctx context.Context, tree string) error {
	if err := s.workspace.SetLimits(s.branch.Repo.Resources); err != nil {
		return err
	}
	matches, err := s.workspace.Clone.Matches(ctx, tree)
	if err != nil {
		return err
	}
	if !matches {
		return errFilesDiffer
	}
	return s.workspace.Clone.Committed(ctx, s.task.HeadRef, s.task.Parent())
}

// workspaceInputs returns a hash of everything, other than the files, whose change makes a kept workspace unfit.
// Ignored files may hold an old secret, a download that is now forbidden, or the output of a turn that was rewound.
func (s *session) workspaceInputs(ctx context.Context) (string, error) {
	rewinds, err := s.runner.Store.MainEvents(ctx, s.task.ID, event.Rewound{}.EventType())
	if err != nil {
		return "", fmt.Errorf("reading the task's rewinds: %w", err)
	}
	recipe, err := s.environment.Recipe(ctx)
	if err != nil {
		return "", err
	}
	inputs := fmt.Appendf(nil, "%q %q %q %q %v %v %d %v", recipe, s.branch.Repo.RootFilesystem,
		s.task.BaseRef, s.task.HeadRef, s.values, s.egress.task.Current(), len(rewinds), s.engine.onWorker.Mounts)
	return fmt.Sprintf("%x", sha256.Sum256(inputs)), nil
}

// countRuns returns how many times a worker has begun to prepare the task for its agent.
func countRuns(ctx context.Context, db *store.Store, taskID string) (runs int, _ error) {
	changes, err := db.MainEvents(ctx, taskID, event.PhaseChanged{}.EventType())
	if err != nil {
		return 0, fmt.Errorf("reading the task's phases: %w", err)
	}
	for _, e := range changes {
		if change, _ := event.As[event.PhaseChanged](e); change.Phase == string(task.Preparing) {
			runs++
		}
	}
	return runs, nil
}

// keepWorkspace ends the workspace's processes, and leaves it on this worker for the task's next session.
func (s *session) keepWorkspace(ctx context.Context) {
	cache := s.runner.Idle
	shuttingDown := ctx.Err() != nil && !errors.Is(context.Cause(ctx), store.ErrLeaseLost)
	if s.workspace == nil || !s.keepable || s.task.InEval() || shuttingDown || cache.diskIsShort() {
		return
	}
	if s.environment.MayPassNextTime(s.workspace.Outcome) {
		return // The next session runs the setup steps again, since their fault may have been fixed.
	}
	if err := s.workspace.Suspend(); err != nil {
		return // cleanUp removes the workspace.
	}
	idle := &idleWorkspace{
		taskID: s.task.ID,
		run:    s.run,
		inputs: s.inputs,
		since:  time.Now(),
		waits:  s.task.Phase == task.WaitingForUser,
		ready:  s.workspace,
	}
	s.workspace = nil
	s.environment.MoveHold(&idle.hold)
	cache.put(idle)
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
	defer cancel()
	if err := s.lease.Prefer(ctx, cache.Worker); err != nil && !store.Superseded(err) {
		slog.Warn("claiming a task's next session failed", "task", s.task.ID, "error", err)
	}
}
