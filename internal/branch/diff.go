package branch

import (
	"bytes"
	"context"

	"github.com/handoff/handoff/internal/store"
)

// Diff returns the diff to store for a task whose files are tree.
func (b *Branch) Diff(ctx context.Context, base, tree string) (diff *store.Diff, err error) {
	diff = &store.Diff{}
	diff.Patch, diff.Truncated, err = b.Mirror.Diff(ctx, base, tree, MaxDiffBytes)
	// The patch shows a large text file as binary, and may be cut. Otherwise it has every line that counts.
	if err != nil || !diff.Truncated && !bytes.Contains(diff.Patch, []byte("\nBinary files ")) {
		return diff, err
	}
	size, err := b.Mirror.Measure(ctx, base, tree)
	diff.Size = &size
	return diff, err
}
