package branch

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/workspace/git"
	"github.com/handoff/handoff/internal/workspace/lfs"
	"github.com/handoff/handoff/internal/workspace/rewind"
)

// MergeAlone returns the tree of a merge of two commits. Of all that files has, it takes only the resolution of the
// conflicts.
func (b *Branch) MergeAlone(ctx context.Context, ours, theirs, files string) (string, error) {
	automatic, conflicts, err := b.Mirror.MergeCommits(ctx, ours, theirs)
	if err != nil || len(conflicts) == 0 {
		return automatic, err
	}
	var listings [4]rewind.Tree
	for i, tree := range []string{ours, theirs, automatic, files} {
		listings[i], err = b.Mirror.Files(ctx, tree)
		if err != nil {
			return "", err
		}
	}
	var changes []rewind.Change
	for _, path := range conflicts {
		c := conflict{
			path: path, ourLabel: ours, theirLabel: theirs,
			ours: listings[0][path], theirs: listings[1][path], automatic: listings[2][path], final: listings[3][path],
		}
		resolved, err := b.resolve(ctx, c, b.Mirror.Tree(ctx, automatic), b.Mirror.Tree(ctx, files))
		if err != nil {
			return "", err
		}
		changes = append(changes, rewind.Change{Path: path, After: resolved})
	}
	return b.Mirror.Edit(ctx, automatic, changes)
}

// conflict is a path that git could not merge.
type conflict struct {
	path string
	// The labels follow git's markers, which tells them from markers that are a file's own content.
	ourLabel, theirLabel string
	// automatic is what git left at the path, and final is what the agent made of it.
	ours, theirs, automatic, final rewind.Entry
}

// resolve returns what a merge commit has at a conflict's path.
func (b *Branch) resolve(ctx context.Context, c conflict, automatic, final *git.Tree) (rewind.Entry, error) {
	if !isRegular(c.automatic) {
		return c.final, nil
	}
	marked := contentOf(automatic, c.path)
	edited := contentOf(final, c.path)
	if err := errors.Join(automatic.Err(), final.Err()); err != nil {
		return c.final, err
	}
	lines := slices.Collect(strings.Lines(string(marked)))
	regions := c.regionsIn(lines)
	_, isPointer := lfs.Parse(edited)
	switch {
	case marked == nil: // The file cannot be read, as when it is too large.
		return c.final, nil
	case len(regions) == 0 && (!c.final.Exists() || c.final.Same(c.theirs)):
		return c.final, nil
	case len(regions) == 0: // Git kept one side's file, and the agent may have edited that.
		return c.automatic, nil
	case !isRegular(c.final): // Moving or deleting the file is more than a resolution.
		return c.ours, nil
	case edited == nil, isPointer:
		return c.final, nil
	}
	edits, err := b.Mirror.LineEdits(ctx, c.automatic.ID, c.final.ID)
	if err != nil {
		return c.final, err
	}
	resolved := applyWithin(regions, edits, lines, slices.Collect(strings.Lines(string(edited))))
	id, err := b.Mirror.WriteBlob(ctx, resolved)
	return rewind.Entry{Mode: c.automatic.Mode, ID: id}, err
}

// regionsIn finds the conflicting regions, each with its markers.
func (c conflict) regionsIn(lines []string) (regions []git.Span) {
	start := 0
	for i, line := range lines {
		switch {
		case strings.HasPrefix(line, "<<<<<<<") && strings.Contains(line, c.ourLabel):
			start = i
		case strings.HasPrefix(line, ">>>>>>>") && strings.Contains(line, c.theirLabel):
			regions = append(regions, git.Span{Start: start, End: i + 1})
		}
	}
	return regions
}

// applyWithin makes only those edits of the old lines that fall in the regions.
func applyWithin(regions []git.Span, edits []git.LineEdit, old, edited []string) (content []byte) {
	write := func(lines []string) {
		if len(lines) > 0 && len(content) > 0 && content[len(content)-1] != '\n' {
			content = append(content, '\n')
		}
		content = append(content, strings.Join(lines, "")...)
	}
	done := 0
	for _, edit := range edits {
		edit, touches := clip(edit, regions)
		if touches {
			write(old[done:edit.Old.Start])
			write(edited[edit.New.Start:edit.New.End])
			done = edit.Old.End
		}
	}
	write(old[done:])
	return content
}

// clip cuts an edit down to the regions that it touches. A diff joins a resolution with changes to the lines next to
// it, so each such line is taken to have become one new line, as long as one is left for the resolution.
func clip(edit git.LineEdit, regions []git.Span) (_ git.LineEdit, touches bool) {
	touched := slices.DeleteFunc(slices.Clone(regions),
		func(region git.Span) bool { return region.End <= edit.Old.Start || edit.Old.End <= region.Start })
	if len(touched) == 0 {
		return edit, false
	}
	before := max(touched[0].Start-edit.Old.Start, 0)
	after := max(edit.Old.End-touched[len(touched)-1].End, 0)
	edit.Old.Start += before
	edit.Old.End -= after
	edit.New.Start += min(before, max(edit.New.Len()-1, 0))
	edit.New.End -= min(after, max(edit.New.Len()-1, 0))
	return edit, true
}
