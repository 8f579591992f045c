package branch

import (
	"context"

	"github.com/handoff/handoff/internal/task"
)

// withMergesEdits returns tree with the edits that it lacks of the branch's merge commits. A rebase drops such edits
// without a word. Handoff's merge commits have none, but a person's may.
func (b *Branch) withMergesEdits(ctx context.Context, t task.Task, tree string) (string, error) {
	if t.FollowedSHA == "" && !t.Adopted() {
		return tree, nil
	}
	merges, err := b.Mirror.Merges(ctx, t.DiffBase()+".."+t.Tip())
	if err != nil {
		return "", err
	}
	for _, merge := range merges {
		shared, err := b.forkOf(ctx, merge.Ours, merge.Theirs)
		if err != nil {
			return "", err
		}
		if shared == "" {
			continue // Git cannot repeat a merge of unrelated histories.
		}
		alone, err := b.MergeAlone(ctx, merge.Ours, merge.Theirs, merge.SHA)
		if err != nil {
			return "", err
		}
		tree, _, err = b.applyCleanChanges(ctx, alone, merge.SHA, tree)
		if err != nil {
			return "", err
		}
	}
	return tree, nil
}
