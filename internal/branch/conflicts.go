package branch

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"regexp"
	"slices"

	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/workspace/git"
)

// conflictMarker matches the markers of Handoff's own merges, which label each side with an object ID.
var conflictMarker = regexp.MustCompile(`(?m)^(<{7,}|>{7,}) [0-9a-f]{40}`)

// Unresolved returns the files of the task's last finished turn that still have a merge's markers.
func (b *Branch) Unresolved(ctx context.Context, t task.Task) ([]string, error) {
	if !t.Unresolved() {
		return nil, nil
	}
	tree, err := b.Tree(ctx, t)
	if err != nil {
		return nil, err
	}
	return b.marked(ctx, t, t.Tip(), tree)
}

// marked returns the files with new conflict markers. It searches every changed file, since the agent may have renamed
// or copied one that had a conflict.
func (b *Branch) marked(ctx context.Context, t task.Task, since, tree string) ([]string, error) {
	paths, err := b.Mirror.ChangedPaths(ctx, since, tree)
	if err != nil {
		return nil, err
	}
	now := b.Mirror.Tree(ctx, tree)
	ours := b.Mirror.Tree(ctx, t.Tip())
	theirs := b.Mirror.Tree(ctx, t.Target())
	paths = slices.DeleteFunc(paths, func(path string) bool {
		// A marker that was committed before is content, such as a test's.
		return !slices.ContainsFunc(conflictMarker.FindAll(contentOf(now, path), -1), func(marker []byte) bool {
			return !bytes.Contains(contentOf(ours, path), marker) && !bytes.Contains(contentOf(theirs, path), marker)
		})
	})
	return paths, errors.Join(now.Err(), ours.Err(), theirs.Err())
}

// contentOf returns nil for a missing file. Other errors are reported by tree.Err.
func contentOf(tree *git.Tree, path string) []byte {
	content, _ := fs.ReadFile(tree, path)
	return content
}
