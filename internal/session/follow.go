package session

import (
	"context"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/workspace"
	"github.com/handoff/handoff/internal/workspace/git"
	"github.com/handoff/handoff/internal/workspace/rewind"
)

// followBranch merges into the files whatever a person has pushed to the task's branch.
func (s *session) followBranch(ctx context.Context) error {
	if s.task.Expected() == "" && s.task.Origin != task.RestoredBranch && !s.task.Refused {
		return nil // Nothing suggests that the branch exists.
	}
	theirs, err := s.branch.UnknownTip(ctx, s.task)
	if worksFromMirror(s.task, err) && s.task.Origin != task.RestoredBranch && !s.task.Refused {
		return nil // If a person has pushed meanwhile, the task's push will not overwrite their work.
	}
	if err != nil || theirs == "" {
		return err
	}
	snapshot, conflicts, err := s.workspace.Clone.Merge(ctx, s.task.Delivered(), theirs)
	if err != nil {
		return err
	}
	if err := s.workspace.Clone.Committed(ctx, s.task.HeadRef, theirs); err != nil {
		return err
	}
	return s.saveMerge(ctx, snapshot, s.task.DiffBase(), task.BranchMoved{Commit: theirs, Conflicts: conflicts})
}

// mergeBase brings the base branch into the files, if a person has asked for its conflicts to be resolved.
func (s *session) mergeBase(ctx context.Context) error {
	if s.task.BaseMerge != task.MergeWanted || s.task.Planning() {
		return nil
	}
	tip, err := s.branch.Fetch(ctx, s.task.BaseRef)
	if err != nil {
		return err
	}
	shared, err := s.branch.Mirror.MergeBase(ctx, s.task.Tip(), tip)
	if err != nil {
		return err
	}
	snapshot, conflicts, err := s.workspace.Clone.MergeBase(ctx, shared, tip)
	if err != nil {
		return err
	}
	return s.saveMerge(ctx, snapshot, tip, task.BaseMerged{Commit: tip, Conflicts: conflicts})
}

func (s *session) saveMerge(ctx context.Context, snapshot workspace.Snapshot, diffBase string, merged task.Fact) error {
	progress := store.Progress{Fact: merged}
	if err := s.addCheckpoint(ctx, &progress, snapshot, diffBase, 0); err != nil {
		return err
	}
	if err := s.save(ctx, progress); err != nil {
		return err
	}
	return s.showMerge(ctx)
}

// addCheckpoint adds a snapshot, and the diff that it leads to, to what is about to be stored.
func (s *session) addCheckpoint(
	ctx context.Context, progress *store.Progress, snapshot workspace.Snapshot, diffBase string, turn int,
) error {
	if snapshot.State != nil {
		progress.GitState = snapshot.State
	}
	if snapshot.Pack == nil {
		return nil
	}
	progress.Checkpoint = &store.Checkpoint{Turn: turn, Tree: snapshot.Tree, Pack: snapshot.Pack}
	if err := s.addDiff(ctx, progress, diffBase, snapshot.Tree); err != nil || turn == 0 {
		return err
	}
	return s.warnOfLimits(ctx, progress, snapshot, turn)
}

func (s *session) addDiff(ctx context.Context, progress *store.Progress, diffBase, tree string) (err error) {
	progress.Diff, err = s.branch.Diff(ctx, diffBase, tree)
	progress.Events = append(progress.Events, event.New(event.FilesChanged{Tree: tree}))
	return err
}

// warnOfLimits warns when a turn has changed more than a rewind can restore. A turn can have several checkpoints, and
// gets the warning once.
func (s *session) warnOfLimits(
	ctx context.Context, progress *store.Progress, snapshot workspace.Snapshot, turn int,
) error {
	changes, err := s.branch.Mirror.Changes(ctx, git.Step{From: snapshot.Before, To: snapshot.Tree})
	if err != nil {
		return err
	}
	if s.changed.Number != turn {
		s.changed = rewind.Turn{Number: turn}
	}
	known, _ := s.changed.Limit()
	s.changed.Changes = append(s.changed.Changes, changes[0]...)
	if reason, message := s.changed.Limit(); reason != known {
		progress.Events = append(progress.Events,
			event.New(event.SessionWarning{WarningType: "rewind_limit", Message: s.mask(message)}))
	}
	return nil
}
