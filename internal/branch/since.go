package branch

import (
	"context"

	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

// Since returns the patch between two versions of a task's files. If the base was merged in between, the earlier
// version is first applied to the new base, so that the base's own changes do not show.
func (b *Branch) Since(
	ctx context.Context, t task.Task, earlier, now store.ViewedVersion,
) (diff store.Diff, err error) {
	if !b.Mirror.HasAll(ctx, []string{earlier.Tree, now.Tree}) {
		if err := b.importPacks(ctx, t); err != nil {
			return diff, err
		}
	}
	from := earlier.Tree
	if earlier.Base != now.Base {
		base, err := b.Mirror.TreeOf(ctx, now.Base)
		if err != nil {
			return diff, err
		}
		from, _, err = b.applyCleanChanges(ctx, earlier.Base, earlier.Tree, base)
		if err != nil {
			return diff, err
		}
	}
	diff.Patch, diff.Truncated, err = b.Mirror.Diff(ctx, from, now.Tree, MaxDiffBytes)
	return diff, err
}
