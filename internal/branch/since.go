package branch

import (
	"context"
	"slices"

	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/workspace/git"
)

// Version is a state of a task's files: their tree, and the commit of the base that they build on.
type Version struct{ Tree, Base string }

// VersionAt returns the version that one of the task's commits has.
func (b *Branch) VersionAt(ctx context.Context, t task.Task, commit string) (v Version, err error) {
	if err := b.Require(ctx, t, []string{commit}); err != nil {
		return v, err
	}
	v.Tree, err = b.Mirror.TreeOf(ctx, commit)
	if err != nil {
		return v, err
	}
	v.Base, err = b.Mirror.MergeBase(ctx, commit, t.DiffBase())
	return v, err
}

// Commits lists the commits that a merge of the task would land, newest first. People's commits are among them.
func (b *Branch) Commits(ctx context.Context, t task.Task) ([]git.LoggedCommit, error) {
	return b.Mirror.CommitsBeyond(ctx, t.Tip(), []string{t.DiffBase()})
}

// Since returns the patch between two versions of a task's files, and the tree from which that patch starts. What came
// from merging the base in between does not show.
func (b *Branch) Since(
	ctx context.Context, t task.Task, earlier, now Version,
) (diff store.Diff, from string, err error) {
	if err := b.Require(ctx, t, []string{earlier.Tree, now.Tree}); err != nil {
		return diff, "", err
	}
	from, err = b.onBaseOf(ctx, earlier, now)
	if err != nil {
		return diff, "", err
	}
	diff.Patch, diff.Truncated, err = b.Mirror.Diff(ctx, from, now.Tree, MaxDiffBytes)
	return diff, from, err
}

// onBaseOf returns the tree that an earlier version would have on the base of a later one.
func (b *Branch) onBaseOf(ctx context.Context, earlier, now Version) (string, error) {
	if earlier.Base == now.Base {
		return earlier.Tree, nil
	}
	base, err := b.Mirror.TreeOf(ctx, now.Base)
	if err != nil {
		return "", err
	}
	tree, conflicts, err := b.applyCleanChanges(ctx, earlier.Base, earlier.Tree, base)
	if err != nil || len(conflicts) == 0 {
		return tree, err
	}
	// A file that conflicts is now as the base has it. If the conflict was settled by taking the base's file, the patch
	// would hide that the task's change is gone.
	changed, err := b.Mirror.ChangedPaths(ctx, tree, now.Tree)
	if err != nil {
		return "", err
	}
	dropped := slices.DeleteFunc(conflicts, func(path string) bool { return slices.Contains(changed, path) })
	return b.With(ctx, tree, earlier.Tree, dropped)
}
