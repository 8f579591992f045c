package branch

import (
	"context"

	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/workspace/git"
)

// Comparison is how a task's head stands to a commit of its base branch.
type Comparison struct {
	// Behind means that the base has commits which the head lacks, and Conflicted that they do not merge cleanly.
	Behind, Conflicted bool
	// Merged means that the base has the task's work. Landing is set if a merge commit brought it.
	Merged  bool
	Landing task.Landing
}

// Compare compares the task's head with a commit of its base branch.
func (b *Branch) Compare(ctx context.Context, t task.Task, base string) (c Comparison, err error) {
	if b.Mirror.IsAncestor(ctx, t.HeadSHA, base) {
		// A head that is only a commit of the base, as after a reset, was never merged.
		c.Merged = t.HeadSHA != t.DiffBase() && t.HeadSHA != t.BaseSHA
		c.Landing.Commit, c.Landing.Before, err = b.Mirror.MergeOf(ctx, t.HeadSHA, base)
		return c, err
	}
	if b.Mirror.IsAncestor(ctx, base, t.HeadSHA) {
		return c, nil
	}
	merged, conflicts, err := b.Mirror.MergeCommits(ctx, base, t.HeadSHA)
	if err != nil {
		return c, err
	}
	c = Comparison{Behind: true, Conflicted: len(conflicts) > 0}
	if tree, err := b.Mirror.TreeOf(ctx, base); err != nil || c.Conflicted || tree != merged {
		return c, err
	}
	// The base has all of the changes. That is a squash or a rebase only if a new commit names the task, because
	// someone else may have made the same changes. By default, git keeps the trailer that has the task's address.
	c.Merged, err = b.Mirror.MessagesMention(ctx, t.HeadSHA+".."+base, b.settings.TaskURL(t.ID), t.HeadRef)
	return c, err
}

// Update is a merge of the base branch into a task's branch. It has changed nothing but the mirror.
type Update struct {
	Saved
	// Base is the commit of the base branch, and Followed the branch's commit if a person has moved it.
	Base, Followed string
	// Current means that the branch already has the base. Conflicted means that the agent must make the merge.
	// Uncommitted means that the files have work that no commit has. In these cases nothing else is set.
	Current, Conflicted, Uncommitted bool
}

// Update merges the newest commit of the base branch into the task's files, and commits the result.
func (h *History) Update(ctx context.Context, by task.Person) (u Update, err error) {
	b, t := h.branch, h.task
	u.Base, err = b.Fetch(ctx, t.BaseRef)
	if err != nil {
		return u, err
	}
	// Files that were kept out of a commit, for whatever reason, must not be published as part of a merge.
	committed, err := b.Mirror.TreeOf(ctx, t.Tip())
	if err != nil {
		return u, err
	}
	if committed != h.newestTree() {
		return Update{Uncommitted: true}, nil
	}
	// Taking nothing back gives the files with whatever a person has pushed.
	files, err := h.Plan(ctx, Work{})
	if err != nil {
		return u, err
	}
	hasBase := b.Mirror.IsAncestor(ctx, u.Base, t.Tip())
	mergedByHand := b.Mirror.IsAncestor(ctx, t.HeadSHA, u.Base) // The next poll ends the task.
	if files.Followed == "" && (hasBase || mergedByHand) {
		return Update{Current: true}, nil
	}
	u.Followed = files.Followed
	if u.Followed != "" {
		t = t.Following(u.Followed)
	}
	shared, err := b.Mirror.MergeBase(ctx, t.Tip(), u.Base)
	if err != nil {
		return u, err
	}
	tree, conflicts, err := b.Mirror.Merge(ctx, shared, files.Before, u.Base)
	if err != nil || len(conflicts)+len(files.Skipped) > 0 {
		return Update{Conflicted: true}, err
	}
	// Turn 0 keeps other people's changes out of what a rewind takes back.
	if err := u.add(ctx, b.Mirror, 0, git.Step{From: h.newestTree(), To: tree}); err != nil {
		return u, err
	}
	summary, err := b.mergeSummary(ctx, t, u.Base)
	if err != nil {
		return u, err
	}
	t.Requester = by
	t.TargetSHA = u.Base
	t.ForkSHA = u.Base
	if shared != u.Base { // Otherwise the person's push has merged it.
		t.BaseMerge = task.MergeUncommitted
	}
	if err := u.setDiff(ctx, b, t, tree); err != nil {
		return u, err
	}
	err = u.commit(ctx, b, t, tree, summary)
	return u, err
}
