package branch

import (
	"context"

	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/workspace/git"
)

// OwnMerge checks a sandbox's claim that the agent's HEAD has the base branch up to a commit, and that its files are
// tree. It returns the fact to store, or nil if the claim is false or says nothing new.
func (b *Branch) OwnMerge(ctx context.Context, t task.Task, claimed, tree string) (*task.BaseFollowed, error) {
	tip, err := b.fetchOrLast(ctx, t.BaseRef)
	if err != nil || !b.Mirror.IsAncestor(ctx, claimed, tip) {
		return nil, err
	}
	committed, err := b.forkOf(ctx, t.Parent(), tip)
	if err != nil || committed == "" {
		return nil, err
	}
	if b.Mirror.IsAncestor(ctx, claimed, committed) {
		claimed = committed
	}
	switch {
	case claimed == t.DiffBase(), claimed == committed && !t.Merging():
		return nil, nil
	case !b.Mirror.IsAncestor(ctx, claimed, t.DiffBase()):
		return &task.BaseFollowed{Commit: claimed}, nil
	}
	// Git also forgets a merge after git reset or git stash, when the files may still have it. So the files decide.
	fromOlder, err := b.Mirror.ChangedPaths(ctx, claimed, tree)
	if err != nil {
		return nil, err
	}
	fromNewer, err := b.Mirror.ChangedPaths(ctx, t.DiffBase(), tree)
	if err != nil || len(fromOlder) > len(fromNewer) {
		return nil, err
	}
	followed := &task.BaseFollowed{Commit: claimed, Undone: claimed == committed}
	if !followed.Undone || t.HeadSHA == "" {
		return followed, nil
	}
	found, err := b.Compare(ctx, t, tip)
	if err != nil {
		return nil, err
	}
	followed.Behind = found.Behind
	followed.Conflicted = found.Conflicted
	return followed, nil
}

// BaseChanges returns a checkpoint that applies to a tree what changed in the base between two commits, or nil if that
// is nothing. It belongs to no turn, so a rewind leaves those changes alone.
func (b *Branch) BaseChanges(ctx context.Context, tree, from, to string) (*store.Checkpoint, error) {
	merged, _, err := b.Mirror.Merge(ctx, from, tree, to)
	if err != nil || merged == tree {
		return nil, err
	}
	pack, err := b.Mirror.Pack(ctx, git.Step{From: tree, To: merged})
	return &store.Checkpoint{Tree: merged, Pack: pack}, err
}

// Require makes sure that the mirror has objects from the task's earlier checkpoints.
func (b *Branch) Require(ctx context.Context, t task.Task, objects []string) error {
	if b.Mirror.HasAll(ctx, objects) {
		return nil
	}
	return b.importPacks(ctx, t)
}
