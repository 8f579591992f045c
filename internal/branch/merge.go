package branch

import (
	"context"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/workspace/git"
	"github.com/handoff/handoff/internal/workspace/rewind"
)

// carry makes the changes from one commit or tree to another in a third tree, with no sandbox.
// A file that conflicts stays as it is, or with mark gets conflict markers if it is text.
func (b *Branch) carry(
	ctx context.Context, from, to, onto string, mark bool,
) (tree string, conflicts []string, err error) {
	var backwards git.Step
	backwards.From, err = b.Mirror.TreeOf(ctx, to)
	if err != nil {
		return "", nil, err
	}
	backwards.To, err = b.Mirror.TreeOf(ctx, from)
	if err != nil || backwards.From == backwards.To {
		return onto, nil, err
	}
	changes, err := b.Mirror.Changes(ctx, backwards)
	if err != nil {
		return "", nil, err
	}
	files, err := b.Mirror.Files(ctx, onto)
	if err != nil {
		return "", nil, err
	}
	// To make a change is to rewind its opposite. Without sizes, no file is kept as an only copy.
	edits, skipped := rewind.Plan([]rewind.Turn{sizedAtMost(0, changes[0])}, files)
	for _, skip := range skipped {
		change := changes[0][slices.IndexFunc(changes[0], func(c rewind.Change) bool { return c.Path == skip.Path })]
		merged := files[skip.Path]
		base := change.After
		wanted := change.Before
		blob := ""
		clean := false
		if isRegular(merged) && isRegular(base) && isRegular(wanted) {
			blob, clean, err = b.Mirror.MergeText(ctx, merged.ID, base.ID, wanted.ID)
			if err != nil {
				return "", nil, err
			}
		}
		merged.ID = blob
		if merged.Mode == base.Mode {
			merged.Mode = wanted.Mode
		}
		if clean || mark && blob != "" {
			edits = append(edits, rewind.Change{Path: skip.Path, After: merged})
		}
		if !clean {
			conflicts = append(conflicts, skip.Path)
		}
	}
	tree, err = b.Mirror.Edit(ctx, onto, edits)
	return tree, conflicts, err
}

func isRegular(e rewind.Entry) bool { return strings.HasPrefix(e.Mode, "100") }

// unlimited returns the changes as a turn to which no limit applies.
func unlimited(changes []rewind.Change) rewind.Turn { return sizedAtMost(rewind.MaxFileBytes, changes) }

func sizedAtMost(size int64, changes []rewind.Change) rewind.Turn {
	changes = slices.Clone(changes)
	for i := range changes {
		changes[i].Before.Size, changes[i].After.Size = min(changes[i].Before.Size, size), min(changes[i].After.Size,
			size)
	}
	return rewind.Turn{Changes: changes}
}
