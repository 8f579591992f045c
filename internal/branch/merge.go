package branch

import (
	"context"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/workspace/git"
	"github.com/handoff/handoff/internal/workspace/rewind"
)

// applyCleanChanges applies the changes between two commits or trees onto a third tree. Unlike a merge, it never writes
// markers or moves a file: a file that conflicts stays as onto has it, and is listed in conflicts.
func (b *Branch) applyCleanChanges(
	ctx context.Context, from, to, onto string,
) (tree string, conflicts []string, err error) {
	inverse, err := b.changesBetween(ctx, to, from)
	if err != nil || len(inverse) == 0 {
		return onto, nil, err
	}
	files, err := b.Mirror.Files(ctx, onto)
	if err != nil {
		return "", nil, err
	}
	// Rewinding the inverse applies the changes, and skips each path that onto has changed too.
	// Zero sizes switch off rewind's rules for large files.
	edits, skipped := rewind.Plan([]rewind.Turn{sizedAtMost(0, inverse)}, files)
	var editedByBoth []rewind.Change
	for _, skip := range skipped {
		change := inverse[slices.IndexFunc(inverse, func(c rewind.Change) bool { return c.Path == skip.Path })]
		if isRegular(change.Before) && isRegular(change.After) && isRegular(files[skip.Path]) {
			editedByBoth = append(editedByBoth, rewind.Change{Path: skip.Path, After: change.Before})
		} else {
			conflicts = append(conflicts, skip.Path)
		}
	}
	merged, unmerged, err := b.mergeEdits(ctx, from, onto, editedByBoth)
	if err != nil {
		return "", nil, err
	}
	tree, err = b.Mirror.Edit(ctx, onto, append(edits, merged...))
	return tree, append(conflicts, unmerged...), err
}

// mergeEdits merges edits of base's files into onto. It returns the changes to onto that merge cleanly.
func (b *Branch) mergeEdits(
	ctx context.Context, base, onto string, edits []rewind.Change,
) (clean []rewind.Change, conflicts []string, err error) {
	if len(edits) == 0 {
		return nil, nil, nil
	}
	theirs, err := b.Mirror.Edit(ctx, base, edits)
	if err != nil {
		return nil, nil, err
	}
	merged, conflicts, err := b.Mirror.Merge(ctx, base, onto, theirs)
	if err != nil {
		return nil, nil, err
	}
	changes, err := b.changesBetween(ctx, onto, merged)
	clean = slices.DeleteFunc(changes, func(c rewind.Change) bool { return slices.Contains(conflicts, c.Path) })
	return clean, conflicts, err
}

// changesBetween lists what differs between two commits or trees.
func (b *Branch) changesBetween(ctx context.Context, from, to string) (_ []rewind.Change, err error) {
	var step git.Step
	step.From, err = b.Mirror.TreeOf(ctx, from)
	if err != nil {
		return nil, err
	}
	step.To, err = b.Mirror.TreeOf(ctx, to)
	if err != nil || step.From == step.To {
		return nil, err
	}
	changes, err := b.Mirror.Changes(ctx, step)
	if err != nil {
		return nil, err
	}
	return changes[0], nil
}

func isRegular(e rewind.Entry) bool { return strings.HasPrefix(e.Mode, "100") }

// unlimited returns the changes as a turn that is exempt from rewind's limits on size and count.
func unlimited(changes []rewind.Change) rewind.Turn { return sizedAtMost(rewind.MaxFileBytes, changes) }

func sizedAtMost(size int64, changes []rewind.Change) rewind.Turn {
	changes = slices.Clone(changes)
	for i := range changes {
		changes[i].Before.Size = min(changes[i].Before.Size, size)
		changes[i].After.Size = min(changes[i].After.Size, size)
	}
	return rewind.Turn{Changes: changes}
}
