package branch

import (
	"context"
	"errors"

	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/workspace/git"
)

// forkOf returns the newest commit that two share, or "" if their histories are unrelated.
func (b *Branch) forkOf(ctx context.Context, head, base string) (string, error) {
	fork, err := b.Mirror.MergeBase(ctx, head, base)
	if git.ExitedWith(err, 1) {
		return "", nil
	}
	return fork, err
}

// withoutPendingMerge returns the task as its commits have it, without a merge of the base that only its files have.
func (b *Branch) withoutPendingMerge(ctx context.Context, t task.Task) (task.Task, error) {
	if !t.Merging() {
		return t, nil
	}
	fork, err := b.forkOf(ctx, t.Tip(), t.TargetSHA)
	t.BaseMerge = task.NoMerge
	t.TargetSHA = fork
	t.ForkSHA = fork
	return t, err
}

// Refork checks whether the branch's merge base with its base has moved, as after a person's merge or rebase. If so, it
// returns the new merge base and diff to store. Otherwise it returns nil.
func (b *Branch) Refork(ctx context.Context, t task.Task) (*store.Progress, error) {
	fork, err := b.movedFork(ctx, t)
	if err != nil || fork == "" {
		return nil, err
	}
	diff, err := b.Diff(ctx, fork, t.HeadSHA)
	return &store.Progress{Fact: task.ForkMoved{Commit: t.HeadSHA, Fork: fork}, Diff: diff}, err
}

// movedFork returns the branch's merge base with its base, or "" if that is where the task's diff already starts.
func (b *Branch) movedFork(ctx context.Context, t task.Task) (string, error) {
	if t.Merging() {
		return "", nil
	}
	if !t.Adopted() && t.FollowedSHA == "" {
		return b.mergedPart(ctx, t), nil
	}
	base, err := b.fetchOrLast(ctx, t.BaseRef)
	if errors.Is(err, git.ErrNoBranch) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	fork, err := b.forkOf(ctx, t.Tip(), base)
	if fork == t.DiffBase() || fork == t.Tip() {
		return "", err
	}
	return fork, err
}

// mergedPart returns the newest of the task's earlier commits that someone has merged into the base by hand, if the
// task's diff still has it. A remote that cannot be read leaves the diff as it is.
func (b *Branch) mergedPart(ctx context.Context, t task.Task) string {
	if t.PushedSHA == "" || t.PullRequest.Exists() || len(t.Commits) < 2 {
		return ""
	}
	base, err := b.Fetch(ctx, t.BaseRef)
	if err != nil {
		return ""
	}
	fork, err := b.forkOf(ctx, t.Tip(), base)
	if err != nil || fork == t.DiffBase() || fork == t.Tip() || !b.Mirror.IsAncestor(ctx, t.DiffBase(), fork) {
		return ""
	}
	return fork
}

// RequireAllShown returns an error if merging into base would land commits that the task's diff does not show.
func (b *Branch) RequireAllShown(ctx context.Context, t task.Task, base string) error {
	const advice = "Start a new task, or merge with git yourself."
	switch {
	case b.Mirror.IsAncestor(ctx, t.DiffBase(), base):
		return nil
	case t.Adopted() && t.ForkSHA == "":
		return fault.Permanent(advice, "%s has commits from before this task, which Handoff has not shown you",
			t.HeadRef)
	}
	return fault.Permanent(advice,
		"%s was rewritten and no longer has %s, so a merge would bring back commits that were removed", t.BaseRef,
		task.Short(t.DiffBase()))
}
