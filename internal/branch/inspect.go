package branch

import (
	"context"
	"errors"
	"log/slog"
	"slices"

	"github.com/handoff/handoff/internal/evidence"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/workspace/git"
	"github.com/handoff/handoff/internal/workspace/rewind"
)

// Inspect reads the whole diff from a task's base to its head in the mirror, out of the agent's reach.
// It returns what it found, and that as progress to store.
func (b *Branch) Inspect(ctx context.Context, t task.Task) (report evidence.Report, _ store.Progress, _ error) {
	t, err := b.withoutPendingMerge(ctx, t)
	if err != nil {
		return report, store.Progress{}, err
	}
	trees := &treeReader{mirror: b.Mirror}
	change, err := trees.change(ctx, t.DiffBase(), t.HeadSHA)
	if err != nil {
		return report, store.Progress{}, err
	}
	change.Earlier, err = b.earlierCommits(ctx, t, trees)
	if err != nil {
		return report, store.Progress{}, err
	}
	change.WritesSetup = t.WritesSetup()
	report = evidence.Inspect(change, t.Rules.Checks)
	suspect, err := b.suspectContent(ctx, t)
	if err != nil {
		return report, store.Progress{}, err
	}
	report.Flags = append(report.Flags, suspect...)
	mask, err := b.settings.Masker(ctx, b.Repo)
	if err := errors.Join(err, trees.err()); err != nil {
		return report, store.Progress{}, err
	}
	for i, flag := range report.Flags {
		report.Flags[i] = flag.Masked(mask)
	}
	generated, err := b.generatedFiles(ctx, t, change.Paths)
	if err != nil { // The files are then only not folded, which is no reason to hold the task up.
		slog.Warn("reading .gitattributes failed", "task", t.ID, "error", mask(err.Error()))
	}
	return report, store.Progress{
		Fact:         task.Inspected{Commit: t.HeadSHA, Flags: report.Flags, Carried: b.carriedFindings(ctx, t)},
		ChangedPaths: &change.Paths,
		Generated:    generated,
	}, nil
}

// suspectContent flags the concerns about the files of the task's head.
func (b *Branch) suspectContent(ctx context.Context, t task.Task) (flags []task.Flag, _ error) {
	tree, err := b.Mirror.TreeOf(ctx, t.HeadSHA)
	if err != nil {
		return nil, err
	}
	concerns, err := b.Concerns(ctx, t, tree, true)
	for _, concern := range concerns {
		flags = append(flags, task.Flag{Kind: task.SuspectContent, Detail: concern.Problem}.About(concern.Paths))
	}
	return flags, err
}

// With returns a commit's tree with the paths as another commit has them.
func (b *Branch) With(ctx context.Context, commit, other string, paths []string) (string, error) {
	from, err := b.Mirror.TreeOf(ctx, commit)
	if err != nil {
		return "", err
	}
	changes, err := b.changesBetween(ctx, commit, other)
	if err != nil {
		return "", err
	}
	paths = slices.Sorted(slices.Values(paths))
	return b.Mirror.Edit(ctx, from, slices.DeleteFunc(changes, func(c rewind.Change) bool {
		_, wanted := slices.BinarySearch(paths, c.Path)
		return !wanted
	}))
}

// PutBack returns a child of a commit that has some files, or parts of them, as an earlier commit has them. It is a
// commit because a check may take its files from HEAD, or insist on a clean work tree. It is on no branch.
func (b *Branch) PutBack(ctx context.Context, commit string, old evidence.PutBack) (string, error) {
	tree, err := b.With(ctx, commit, old.Commit, old.Paths)
	if err != nil {
		return "", err
	}
	var spliced []rewind.Change
	for path, content := range old.Spliced {
		id, err := b.Mirror.WriteBlob(ctx, []byte(content))
		if err != nil {
			return "", err
		}
		spliced = append(spliced, rewind.Change{Path: path, After: rewind.Entry{Mode: rewind.ModeFile, ID: id}})
	}
	tree, err = b.Mirror.Edit(ctx, tree, spliced)
	if err != nil {
		return "", err
	}
	author := git.Identity{Name: "Handoff", Email: "handoff@localhost"}
	child, _, err := b.Mirror.Commit(ctx, tree, []string{commit}, author, "test: put back earlier tests")
	return child, err
}
