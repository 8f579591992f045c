package session

import (
	"context"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/workspace"
)

// maxDiffBytes bounds the patch that a task's page shows.
const maxDiffBytes = 4 << 20

// followBranch has the work go on from what a person has pushed to the task's branch, if anything.
func (s *session) followBranch(ctx context.Context) error {
	theirs, err := s.branch.MovedTo(ctx, s.task)
	if err != nil || theirs == "" {
		return err
	}
	snapshot, conflicts, err := s.workspace.Merge(ctx, s.task.HeadRef, s.task.PushedSHA, theirs)
	if err != nil {
		return err
	}
	progress := store.Progress{Fact: task.BranchMoved{Commit: theirs, Conflicts: conflicts}}
	if err := s.addCheckpoint(ctx, &progress, snapshot, 0); err != nil {
		return err
	}
	return s.save(ctx, progress)
}

// addCheckpoint adds a snapshot, and the diff that it leads to, to what is about to be stored.
func (s *session) addCheckpoint(ctx context.Context, progress *store.Progress, snapshot workspace.Snapshot, turn int) error {
	if snapshot.Pack == nil {
		return nil
	}
	patch, truncated, err := s.branch.Mirror.Diff(ctx, s.task.BaseSHA, snapshot.Tree, maxDiffBytes)
	progress.Checkpoint = &store.Checkpoint{Turn: turn, Tree: snapshot.Tree, Pack: snapshot.Pack}
	progress.Diff = &store.Diff{Patch: patch, Truncated: truncated}
	progress.Events = append(progress.Events, event.New(event.FilesChanged{Tree: snapshot.Tree}))
	return err
}
