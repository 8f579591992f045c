package branch

import (
	"context"
	"errors"
	"strings"

	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/workspace/git"
)

// Dropped is a change to a file that only a merge commit made, and that the agent's files no longer have.
type Dropped struct {
	Merge, Path string
	// Lines start with "+" if the merge added them, and with "-" if it removed them.
	Lines []string
}

// DroppedWithMerges lists what the branch's merge commits changed beyond merging, and tree has undone. A rebase does
// that without a word. What the commit finished had undone already is left out.
func (b *Branch) DroppedWithMerges(
	ctx context.Context, t task.Task, finished, tree string,
) (dropped []Dropped, _ error) {
	merges, err := b.Mirror.Merges(ctx, t.DiffBase()+".."+t.Parent())
	if err != nil {
		return nil, err
	}
	for _, merge := range merges {
		kept := merge.SHA
		if b.Mirror.Between(ctx, "", merge.SHA, finished) {
			kept = finished
		}
		found, err := b.droppedWith(ctx, merge, kept, tree)
		if err != nil {
			return nil, err
		}
		dropped = append(dropped, found...)
	}
	return dropped, nil
}

// droppedWith lists the merge's own changes that kept has and tree lacks.
func (b *Branch) droppedWith(
	ctx context.Context, merge git.MergeCommit, kept, tree string,
) (dropped []Dropped, _ error) {
	automatic, _, err := b.Mirror.MergeCommits(ctx, merge.Ours, merge.Theirs)
	if err != nil {
		return nil, err
	}
	paths, err := b.Mirror.ChangedPaths(ctx, automatic, merge.SHA)
	if err != nil {
		return nil, err
	}
	ours := b.Mirror.Tree(ctx, merge.Ours)
	theirs := b.Mirror.Tree(ctx, merge.Theirs)
	merged := b.Mirror.Tree(ctx, merge.SHA)
	before := b.Mirror.Tree(ctx, kept)
	now := b.Mirror.Tree(ctx, tree)
	for _, path := range paths {
		inOurs := linesIn(ours, path)
		inTheirs := linesIn(theirs, path)
		inMerged := linesIn(merged, path)
		inBefore := linesIn(before, path)
		inNow := linesIn(now, path)
		file := Dropped{Merge: merge.SHA, Path: path}
		for _, line := range inOurs.inOrder {
			if inTheirs.has[line] && !inMerged.has[line] && !inBefore.has[line] && inNow.has[line] {
				file.Lines = append(file.Lines, "-"+line)
			}
		}
		for _, line := range inMerged.inOrder {
			if !inOurs.has[line] && !inTheirs.has[line] && inBefore.has[line] && !inNow.has[line] {
				file.Lines = append(file.Lines, "+"+line)
			}
		}
		if len(file.Lines) > 0 {
			dropped = append(dropped, file)
		}
	}
	return dropped, errors.Join(ours.Err(), theirs.Err(), merged.Err(), before.Err(), now.Err())
}

// lineSet has the lines of a file that are not blank.
type lineSet struct {
	inOrder []string
	has     map[string]bool
}

func linesIn(tree *git.Tree, path string) lineSet {
	set := lineSet{has: map[string]bool{}}
	for line := range strings.Lines(strings.ToValidUTF8(string(contentOf(tree, path)), "?")) {
		line = strings.TrimRight(line, " \t\r\n")
		if line != "" && !set.has[line] {
			set.inOrder = append(set.inOrder, line)
			set.has[line] = true
		}
	}
	return set
}
