package session

import (
	"context"
	"fmt"
	"log/slog"

	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/workspace"
)

// resumeRepository gives a new workspace the refs, index, stash and configuration of the last checkpoint.
func (s *session) resumeRepository(ctx context.Context) error {
	encoded, rewound, err := s.runner.Store.GitState(ctx, s.task.ID)
	if err != nil || encoded == nil {
		return err
	}
	saved, err := workspace.DecodeState(encoded)
	if err != nil {
		return err
	}
	if err := s.branch.Require(ctx, s.task, saved.Needs()); err != nil {
		return err
	}
	if err := s.workspace.Clone.Resume(ctx, saved, rewound); err != nil {
		return fmt.Errorf("restoring the agent's repository: %w", err)
	}
	return nil
}

// mergedBase returns the commit of the base that the files have and the next commit's parent may lack, if any.
func (s *session) mergedBase() string {
	if s.task.Merging() || s.task.Withheld() && !s.task.Adopted() {
		return s.task.TargetSHA
	}
	return ""
}

// showMerge makes an uncommitted merge of the base a merge in the agent's repository too.
func (s *session) showMerge(ctx context.Context) error {
	if s.mergedBase() == "" {
		return nil
	}
	if err := s.concludeMerge(ctx, s.task.Parent()); err != nil {
		return err
	}
	return s.workspace.Clone.Merging(ctx, s.mergedBase())
}

// concludeMerge gives the agent's repository, at parent, a commit for a merge of the base that the agent had concluded.
// Its own commit is gone once Handoff has moved HEAD, as it does to run the git hooks.
func (s *session) concludeMerge(ctx context.Context, parent string) error {
	base := s.mergedBase()
	if base == "" || s.task.Unsettled || s.branch.Mirror.IsAncestor(ctx, base, parent) {
		return nil
	}
	files, err := s.branch.Tree(ctx, s.task)
	if err != nil {
		return err
	}
	merged, err := s.branch.MergeAlone(ctx, parent, base, files)
	if err != nil {
		return err
	}
	return s.workspace.Clone.ConcludeMerge(ctx, base, merged)
}

// addTurn adds a snapshot of the agent's own work to what is about to be stored, with what it did to its repository.
func (s *session) addTurn(ctx context.Context, progress *store.Progress, snapshot workspace.Snapshot, turn int) error {
	// The session's copy of the task does not change while the agent runs, so it lacks what earlier turns did.
	t, err := s.runner.Store.Task(ctx, s.task.ID)
	if err != nil {
		return err
	}
	if settled := snapshot.Position.Settled(); settled == t.Unsettled {
		progress.Observed = append(progress.Observed, task.SettledChanged{Settled: settled})
	}
	followed, err := s.ownMerge(ctx, t, snapshot.Position, snapshot.Tree)
	if err != nil && ctx.Err() == nil {
		// The turn is worth more than its diff. The next checkpoint tries again, and so does the commit.
		slog.Warn("checking the agent's merge of the base failed", "task", t.ID, "error", s.mask(err.Error()))
	}
	if followed == nil {
		return s.addCheckpoint(ctx, progress, snapshot, t.DiffBase(), turn)
	}
	progress.Observed = append(progress.Observed, *followed)
	if snapshot.Pack == nil {
		progress.GitState = snapshot.State
		return s.addDiff(ctx, progress, followed.Commit, snapshot.Tree)
	}
	progress.BaseChanges, err = s.branch.BaseChanges(ctx, snapshot.Before, t.DiffBase(), followed.Commit)
	if err != nil {
		return err
	}
	if progress.BaseChanges != nil {
		snapshot.Before = progress.BaseChanges.Tree
	}
	return s.addCheckpoint(ctx, progress, snapshot, followed.Commit, turn)
}

// ownMerge returns what has changed about the agent's own merge of the base, or nil.
func (s *session) ownMerge(
	ctx context.Context, t task.Task, at workspace.Position, tree string,
) (*task.BaseFollowed, error) {
	if at.Base == "" || at.Base == t.DiffBase() || at.Base == at.Fork && !t.Merging() {
		return nil, nil
	}
	return s.branch.OwnMerge(ctx, t, at.Base, tree)
}
