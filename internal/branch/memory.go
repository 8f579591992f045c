package branch

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"

	"github.com/handoff/handoff/internal/memory"
	"github.com/handoff/handoff/internal/refuse"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/workspace/git"
	"github.com/handoff/handoff/internal/workspace/rewind"
)

const (
	instructionsFile = "AGENTS.md"
	maxLinks         = 8
)

// Checker returns what checks remembered facts against a commit. Trust its results only if the tree's Err is nil
// afterwards, since a file that could not be read looks like one that is gone.
func (b *Branch) Checker(ctx context.Context, commit string) (*memory.Checker, *git.Tree) {
	tree := b.Mirror.Tree(ctx, commit)
	addedSince := func(earlier string) (added []string) {
		changes, err := b.Mirror.Changes(ctx, git.Step{From: earlier, To: commit})
		if err != nil { // The earlier commit may be gone, as after a forced push. Any file could then be new.
			files, _ := b.Mirror.Files(ctx, commit)
			return slices.Collect(maps.Keys(files))
		}
		for _, change := range changes[0] {
			if !change.Before.Exists() {
				added = append(added, change.Path)
			}
		}
		return added
	}
	return &memory.Checker{Commit: commit, Files: tree, AddedSince: addedSince}, tree
}

// Export starts a new task's branch by adding facts to its base's AGENTS.md. It makes no commit if the file lists them
// all already.
func (b *Branch) Export(ctx context.Context, t task.Task, facts memory.List, summary string) (s Saved, err error) {
	var step git.Step
	step.From, err = b.Mirror.TreeOf(ctx, t.BaseSHA)
	if err != nil {
		return s, err
	}
	change, text, err := b.instructions(ctx, step.From)
	if err != nil {
		return s, err
	}
	change.After.ID, err = b.Mirror.WriteBlob(ctx, []byte(facts.AddTo(text)))
	if err != nil {
		return s, err
	}
	step.To, err = b.Mirror.Edit(ctx, step.From, []rewind.Change{change})
	if err != nil {
		return s, err
	}
	if err := s.add(ctx, b.Mirror, 0, step); err != nil {
		return s, err
	}
	if err := s.setDiff(ctx, b, t, step.To); err != nil {
		return s, err
	}
	err = s.commit(ctx, b, t, step.To, summary)
	return s, err
}

// instructions returns the text of a tree's AGENTS.md, and the start of a change to the file that holds it. That is
// another file if AGENTS.md is a link.
func (b *Branch) instructions(ctx context.Context, tree string) (change rewind.Change, text string, _ error) {
	files, err := b.Mirror.Files(ctx, tree)
	if err != nil {
		return change, "", err
	}
	if !files[instructionsFile].Exists() {
		return rewind.Change{Path: instructionsFile, After: rewind.Entry{Mode: rewind.ModeFile}}, includeOf(files), nil
	}
	name := instructionsFile
	for range maxLinks {
		entry := files[name]
		if !entry.Exists() || !fs.ValidPath(name) {
			break
		}
		content, err := b.Mirror.ReadBlob(ctx, entry.ID)
		if err != nil {
			return change, "", fmt.Errorf("reading %s: %w", name, err)
		}
		if entry.Mode != rewind.ModeSymlink {
			return rewind.Change{Path: name, After: entry}, string(content), nil
		}
		name = path.Join(path.Dir(name), string(content))
	}
	return change, "", refuse.Input("", "%s is a link that leads to no file in the repository.", instructionsFile)
}

// includeOf returns the start of a new AGENTS.md. Other agents' files are read only where there is no AGENTS.md, so
// the new file includes the one that it would hide.
func includeOf(files rewind.Tree) string {
	for _, name := range []string{"CLAUDE.md", "GEMINI.md"} {
		if files[name].Exists() {
			return "@" + name + "\n"
		}
	}
	return ""
}
