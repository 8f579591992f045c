package branch

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/handoff/handoff/internal/lazyregexp"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/workspace/git"
)

// markerPattern matches the line that opens or closes a conflict, in both git's syntax and Go's.
const markerPattern = `^(<{7,}|>{7,}) [^ ].*`

var conflictMarker = lazyregexp.New(`(?m)` + markerPattern)

// Unresolved returns the files of the task's last finished turn that still have a merge's markers.
func (b *Branch) Unresolved(ctx context.Context, t task.Task) ([]string, error) {
	if !t.Unresolved() {
		return nil, nil
	}
	tree, err := b.Tree(ctx, t)
	if err != nil {
		return nil, err
	}
	return b.Marked(ctx, t, t.Tip(), tree)
}

// Marked returns the files with new conflict markers. It searches every changed file, since the agent may have renamed
// or copied one that had a conflict.
func (b *Branch) Marked(ctx context.Context, t task.Task, since, tree string) ([]string, error) {
	paths, err := b.Mirror.PathsChangingLines(ctx, since, tree, markerPattern)
	if err != nil || len(paths) == 0 {
		return nil, err
	}
	now := b.Mirror.Tree(ctx, tree)
	ours := b.Mirror.Tree(ctx, since)
	theirs := b.Mirror.Tree(ctx, t.Target())
	paths = slices.DeleteFunc(paths, func(path string) bool {
		// A marker that was committed before is content, such as a test's.
		return !slices.ContainsFunc(conflictMarker.FindAll(contentOf(now, path), -1), func(marker []byte) bool {
			return !bytes.Contains(contentOf(ours, path), marker) && !bytes.Contains(contentOf(theirs, path), marker)
		})
	})
	return paths, errors.Join(now.Err(), ours.Err(), theirs.Err())
}

// ConflictsWithBase returns the paths at which a tree of the task conflicts with the newest commit of its base.
func (b *Branch) ConflictsWithBase(ctx context.Context, t task.Task, tree string) ([]string, error) {
	tip, err := b.Fetch(ctx, t.BaseRef)
	if err != nil {
		return nil, err
	}
	_, conflicts, err := b.Mirror.Merge(ctx, t.DiffBase(), tree, tip)
	return conflicts, err
}

// contentOf returns nil for a missing file. Other errors are reported by tree.Err.
func contentOf(tree *git.Tree, path string) []byte {
	content, _ := fs.ReadFile(tree, path)
	return content
}
