package branch

import (
	"context"

	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/workspace/git"
)

// commitMergeAlone commits the merge of two parents without the other changes that tree has. It returns "" if there is
// no merge, or no other change. Work must not be part of a merge commit, because a later rebase drops merge commits.
func (b *Branch) commitMergeAlone(
	ctx context.Context, t task.Task, tree string, parents []string, author git.Identity,
) (string, error) {
	if len(parents) < 2 {
		return "", nil
	}
	merged, err := b.MergeAlone(ctx, parents[0], parents[1], tree)
	if err != nil || merged == tree {
		return "", err
	}
	summary, err := b.mergeSummary(ctx, t, parents[1])
	if err != nil {
		return "", err
	}
	merge, _, err := b.Mirror.Commit(ctx, merged, parents, author, b.Message(t, summary))
	return merge, err
}

// mergeSummary describes a merge of a commit of the base branch.
func (b *Branch) mergeSummary(ctx context.Context, t task.Task, base string) (string, error) {
	return b.ownSummary(ctx, t, task.Chore, "Merge branch '"+t.BaseRef+"'",
		"This brings in "+t.BaseRef+" at "+task.Short(base)+".")
}
