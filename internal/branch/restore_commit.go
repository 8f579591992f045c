package branch

import (
	"context"
	"slices"

	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/workspace/rewind"
)

// commitPlan is what a restoration commits.
type commitPlan struct {
	tree string
	// task decides the commit's parents. It lacks a merge of the base that is left for the agent.
	task task.Task
	// hasNewWork means that tree may have work of the agent's that no commit had.
	hasNewWork bool
}

// planCommit chooses the restored files if they are fit to be committed. Otherwise it chooses only what the restoration
// does to committed work, so that this work leaves the branch whatever state the files are in.
func (h *History) planCommit(ctx context.Context, t task.Task, r Restoration) (commitPlan, error) {
	b := h.branch
	isRejected := t.Rejection != "" || r.work.undoes && t.LastRewind().Rejection != ""
	start := t.Parent()
	if isRejected {
		start = t.Tip()
	}
	committed, conflicts, err := b.withBase(ctx, t, start, t.Merging())
	if err != nil {
		return commitPlan{}, err
	}
	// The resolution of a conflict may be the very work that was refused.
	if t.Unsettled || t.Unresolved() || isRejected && len(conflicts) > 0 {
		return h.planAroundMerge(ctx, t, r)
	}
	if !isRejected {
		return commitPlan{tree: r.After, task: t, hasNewWork: committed != r.Before}, nil
	}
	source := committed
	switch {
	case r.work.undoes: // The rewind may have committed a merge, which stays.
		source, _, err = b.withBase(ctx, t, t.LastRewind().Head, true)
		if err != nil {
			return commitPlan{}, err
		}
	case r.work.committed:
		source = r.After
	}
	tree, err := b.With(ctx, committed, source, r.Restored)
	return commitPlan{tree: tree, task: t}, err
}

// withBase returns a commit's tree. If merged is set, it first merges in the base as far as the task's files have it.
func (b *Branch) withBase(
	ctx context.Context, t task.Task, commit string, merged bool,
) (tree string, conflicts []string, err error) {
	if merged {
		return b.Mirror.MergeCommits(ctx, commit, t.DiffBase())
	}
	tree, err = b.Mirror.TreeOf(ctx, commit)
	return tree, nil, err
}

// planAroundMerge takes committed work back without reading the files, which are in the middle of a git operation.
func (h *History) planAroundMerge(ctx context.Context, t task.Task, r Restoration) (plan commitPlan, err error) {
	b := h.branch
	plan.task, err = b.withoutPendingMerge(ctx, t)
	if err != nil {
		return plan, err
	}
	if r.work.undoes {
		plan.tree, err = b.With(ctx, t.Tip(), t.LastRewind().Head, r.Restored)
		return plan, err
	}
	changes, err := h.committedPart(ctx, r)
	if err != nil {
		return plan, err
	}
	tip, err := b.Mirror.TreeOf(ctx, t.Tip())
	if err != nil {
		return plan, err
	}
	files, err := b.Mirror.Files(ctx, tip)
	if err != nil {
		return plan, err
	}
	changes, err = b.keepingBase(ctx, plan.task, changes, files)
	if err != nil {
		return plan, err
	}
	plan.tree, err = b.Mirror.Edit(ctx, tip, changes)
	return plan, err
}

// committedPart returns the changes that take each restored file back to before the committed turns that changed it.
func (h *History) committedPart(ctx context.Context, r Restoration) (changes []rewind.Change, _ error) {
	if !r.work.committed {
		return nil, nil
	}
	turns, err := h.turns(ctx, r.work.first, h.lastCommit(), func(c store.Checkpoint) bool { return c.Turn != 0 })
	earliest := map[string]rewind.Entry{}
	for _, turn := range slices.Backward(turns) {
		for _, change := range slices.Backward(turn.Changes) {
			earliest[change.Path] = change.Before
		}
	}
	for _, path := range r.Restored {
		if before, changed := earliest[path]; changed {
			changes = append(changes, rewind.Change{Path: path, After: before})
		}
	}
	return changes, err
}
