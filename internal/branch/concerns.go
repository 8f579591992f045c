package branch

import (
	"context"
	"fmt"
	"slices"

	"github.com/handoff/handoff/internal/task"
)

// Concerns lists what looks wrong in a tree of the task. They need no flag from the caller, because Inspect flags them
// in every commit, whoever made it.
func (b *Branch) Concerns(ctx context.Context, t task.Task, tree string, withMarkers bool) ([]task.Concern, error) {
	changed, err := b.Mirror.ChangedPaths(ctx, t.DiffBase(), tree)
	if err != nil {
		return nil, err
	}
	var marked []string
	if withMarkers {
		marked, err = b.Marked(ctx, t, t.WorkBase(), tree)
		if err != nil {
			return nil, err
		}
	}
	pointers, err := b.editedPointers(ctx, t, tree)
	if err != nil {
		return nil, fmt.Errorf("reading the task's Git LFS files: %w", err)
	}
	dropped, err := b.droppedConcerns(ctx, t, tree)
	if err != nil {
		return nil, fmt.Errorf("looking for work that a rebase dropped: %w", err)
	}
	base := b.Mirror.Tree(ctx, t.DiffBase())
	concerns := slices.Concat(dropped,
		task.ConcernAbout(marked, "These files have new conflict markers: %s.",
			"Resolve each conflict, unless the markers belong in your change."),
		task.ConcernAbout(addedJunk(changed, base), "These look like output that tools left behind: %s.",
			"Delete them or have git ignore them, unless they belong in your change."),
		task.ConcernAbout(pointers, "These Git LFS files have a pointer's text in place of their real content: %s.",
			"You edited the pointer, not the file. Delete each, get the real file with `git checkout COMMIT -- FILE` "+
				"from a commit before your edit, and edit that."),
	)
	for i := range concerns {
		concerns[i].Unflagged = true
	}
	return concerns, base.Err()
}

// droppedConcerns returns one concern about the changes that were lost with merge commits, or none.
func (b *Branch) droppedConcerns(ctx context.Context, t task.Task, tree string) ([]task.Concern, error) {
	whole, err := b.withMergesEdits(ctx, t, tree)
	if err != nil || whole == tree {
		return nil, err
	}
	paths, err := b.Mirror.ChangedPaths(ctx, tree, whole)
	if err != nil {
		return nil, err
	}
	patch, _, err := b.Mirror.Diff(ctx, tree, whole, MaxDiffBytes)
	concerns := task.ConcernAbout(paths, "Changes that a merge commit of the branch made are gone from: %s.",
		"A rebase drops merge commits, with their edits. Make these changes again, unless you meant to undo them.")
	for i := range concerns {
		concerns[i].Output = string(patch)
	}
	return concerns, err
}
