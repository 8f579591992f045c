package workspace

import (
	"context"
	"fmt"
	"strings"
)

// MergeBase leaves the agent's repository as `git merge --no-commit origin/BASE` would, and records the files. tip is
// the base's commit, and shared the newest that the task has too. It returns the paths that conflict.
func (c *Clone) MergeBase(ctx context.Context, shared, tip string) (Snapshot, []string, error) {
	merged, err := c.mirror.MergeBranch(ctx, shared, c.tree, tip, c.baseRef)
	if err != nil {
		return Snapshot{}, nil, err
	}
	if err := c.checkOutMerge(ctx, merged.Tree); err != nil {
		return Snapshot{}, nil, err
	}
	// A path's merged entry must go before its stages can come. Mode 0 removes it.
	var entries []string
	for _, path := range merged.Conflicts() {
		entries = append(entries, "0 "+strings.Repeat("0", len(tip))+"\t"+path)
	}
	entries = append(entries, merged.Unmerged...)
	const script = `git update-ref ORIG_HEAD HEAD; git update-index -z --index-info`
	if _, err := c.sh.pipe(ctx, listOf(entries), script); err != nil {
		return Snapshot{}, nil, fmt.Errorf("marking the conflicts in the index: %w", err)
	}
	if err := c.ShowBase(ctx, c.baseRef, tip); err != nil {
		return Snapshot{}, nil, err
	}
	if err := c.Merging(ctx, tip); err != nil {
		return Snapshot{}, nil, err
	}
	snapshot, err := c.Snapshot(ctx)
	return snapshot, merged.Conflicts(), err
}

// checkOutMerge changes the files and the index from the last snapshot to a merged tree.
func (c *Clone) checkOutMerge(ctx context.Context, merged string) error {
	const script = `rm -f .git/index.lock; git read-tree --reset "$1" && git update-index -q --refresh
		git read-tree --reset -u "$2"`
	if _, err := c.sh.script(ctx, script, c.tree, merged); err != nil {
		return fmt.Errorf("checking out the merge: %w", err)
	}
	return nil
}
