package branch

import (
	"context"
	"slices"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/workspace/git"
)

// RemoteUpdate checks whether someone has only brought the base into the task's branch, by a merge or a rebase, as
// GitHub's Update branch button does. If so, it returns the revision that takes their commit up, and otherwise nil.
func (b *Branch) RemoteUpdate(ctx context.Context, t task.Task) (*store.Revision, error) {
	theirs, err := b.MovedTo(ctx, t)
	if err != nil || theirs == "" {
		return nil, err
	}
	tip, err := b.Fetch(ctx, t.BaseRef)
	if err != nil {
		return nil, err
	}
	base, err := b.forkOf(ctx, theirs, tip)
	if err != nil || base == "" || base == theirs || b.Mirror.IsAncestor(ctx, base, t.HeadSHA) {
		return nil, err
	}
	merged, conflicts, err := b.Mirror.MergeCommits(ctx, base, t.HeadSHA)
	if err != nil || len(conflicts) > 0 {
		return nil, err
	}
	if tree, err := b.Mirror.TreeOf(ctx, theirs); err != nil || tree != merged {
		return nil, err
	}
	files, err := b.Tree(ctx, t)
	if err != nil {
		return nil, err
	}
	if committed, err := b.isCommitted(ctx, t, files); err != nil || !committed {
		return nil, err
	}
	added, err := b.Mirror.CommitsBeyond(ctx, theirs, []string{t.HeadSHA, base})
	if err != nil {
		return nil, err
	}
	var saved Saved
	if err := saved.add(ctx, b.Mirror, 0, git.Step{From: files, To: merged}); err != nil {
		return nil, err
	}
	updated := task.BranchUpdated{Base: base, Restoration: task.Restoration{
		UpdatedAt: t.UpdatedAt, Restorations: t.Restorations, Followed: theirs, Head: theirs, Rules: &b.Repo.Rules,
	}}
	updated.OnlyMerges = !slices.ContainsFunc(added, func(c git.LoggedCommit) bool { return len(c.Parents) < 2 })
	message := "Someone updated the branch with " + t.BaseRef + ". It is now at " + task.Short(theirs) + "."
	revision := store.Revision{Checkpoints: saved.Checkpoints, Fact: updated, Events: []event.Event{
		event.New(event.SessionInfo{InfoType: "branch_updated", Message: message}),
		event.New(event.FilesChanged{Tree: merged}),
	}}
	revision.Diff, err = b.Diff(ctx, base, merged)
	return &revision, err
}
