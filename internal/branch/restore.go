package branch

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/workspace/git"
	"github.com/handoff/handoff/internal/workspace/rewind"
)

// MaxDiffBytes bounds the patch that a page shows.
const MaxDiffBytes = 4 << 20

// Restoration is a plan to take work back. It has changed nothing but the mirror.
type Restoration struct {
	// Followed is the branch's commit, if a person has moved it.
	Followed string
	// Fork is the branch's merge base with its base, if a person's merge or rebase has moved it.
	Fork string
	// Before is the task's files with the person's changes, and After is the result.
	Before, After string
	Restored      []string
	Skipped       []rewind.Skip

	work Work
}

// Plan fetches the branch, and works out what taking the work back leaves of it.
func (h *History) Plan(ctx context.Context, work Work) (r Restoration, err error) {
	t := h.task
	r.work = work
	r.Before = h.newestTree()
	r.Followed, err = h.branch.MovedTo(ctx, t)
	if err != nil {
		return r, err
	}
	var theirs []string
	if r.Followed != "" {
		pushed, err := h.branch.Mirror.TreeOf(ctx, r.Followed)
		if err != nil {
			return r, err
		}
		// Where unpushed work conflicts with the person's, the person's version wins.
		r.Before, theirs, err = h.branch.applyCleanChanges(ctx, t.Expected(), r.Before, pushed)
		if err != nil {
			return r, err
		}
		t = t.Following(r.Followed)
	}
	r.Fork, err = h.branch.movedFork(ctx, t)
	if err != nil {
		return r, err
	}
	t.ForkSHA = cmp.Or(r.Fork, t.ForkSHA)
	files, err := h.branch.Mirror.Files(ctx, r.Before)
	if err != nil {
		return r, err
	}
	var changes []rewind.Change
	changes, r.Skipped = rewind.Plan(work.Turns, files)
	if !work.undoes {
		changes, err = h.branch.keepingBase(ctx, t, changes, files)
		if err != nil {
			return r, err
		}
	}
	r.After, err = h.branch.Mirror.Edit(ctx, r.Before, changes)
	if err != nil {
		return r, err
	}
	// Rewinding the turn that resolved a conflict would bring its markers back, so such files are skipped,
	// unless the agent has yet to finish the merge or the git operation.
	if !work.undoes && !t.Unresolved() && !t.Unsettled {
		marked, err := h.branch.Marked(ctx, t, r.Before, r.After)
		if err == nil && len(marked) > 0 {
			changes = slices.DeleteFunc(changes, func(c rewind.Change) bool { return slices.Contains(marked, c.Path) })
			theirs = append(theirs, marked...)
			r.After, err = h.branch.Mirror.Edit(ctx, r.Before, changes)
		}
		if err != nil {
			return r, err
		}
	}
	for _, change := range changes {
		r.Restored = append(r.Restored, change.Path)
	}
	for _, path := range theirs {
		r.Skipped = append(r.Skipped, rewind.Skip{Path: path, Reason: rewind.UserModified})
	}
	slices.SortStableFunc(r.Skipped, func(a, b rewind.Skip) int { return strings.Compare(a.Path, b.Path) })
	r.Skipped = slices.CompactFunc(r.Skipped, func(a, b rewind.Skip) bool { return a.Path == b.Path })
	return r, nil
}

// keepingBase corrects the changes that would take a file back to before a merge of the base, as when the agent and the
// base made the same change. Such a file gets the merged base's version.
func (b *Branch) keepingBase(
	ctx context.Context, t task.Task, changes []rewind.Change, files rewind.Tree,
) ([]rewind.Change, error) {
	if len(changes) == 0 || t.DiffBase() == t.BaseSHA {
		return changes, nil
	}
	// An adopted branch starts ahead of its base, and the commits in between are not the base's.
	start, err := b.forkOf(ctx, t.BaseSHA, t.DiffBase())
	if err != nil || start == "" {
		return changes, err
	}
	merged, err := b.changesBetween(ctx, start, t.DiffBase())
	onBase := map[string]rewind.Change{}
	for _, change := range merged {
		onBase[change.Path] = change
	}
	var kept []rewind.Change
	for _, change := range changes {
		if theirs, ok := onBase[change.Path]; ok && change.After.Same(theirs.Before) {
			change.After = theirs.After
		}
		if !change.After.Same(files[change.Path]) {
			kept = append(kept, change)
		}
	}
	return kept, err
}

// Saved is what must be stored for files that were made without a workspace.
type Saved struct {
	// Head is the task's newest commit from then on.
	Head        string
	Checkpoints []store.Checkpoint
	Diff        *store.Diff
	// Uncommitted means that the files have work that Head lacks.
	Uncommitted bool
	// Merged means that Head has the merge of the base that only the files had.
	Merged bool
}

// Save commits a restoration on top of the branch. Refused work and an unfinished merge stay in the files only.
func (h *History) Save(ctx context.Context, r Restoration, summary string, by task.Person) (s Saved, err error) {
	t := h.task
	if r.Followed != "" {
		t = t.Following(r.Followed)
	}
	t.ForkSHA = cmp.Or(r.Fork, t.ForkSHA)
	if err := s.add(ctx, h.branch.Mirror, 0, git.Step{From: h.newestTree(), To: r.Before}); err != nil {
		return s, err
	}
	if err := s.add(ctx, h.branch.Mirror, store.RestoredTurn, git.Step{From: r.Before, To: r.After}); err != nil {
		return s, err
	}
	if err := s.setDiff(ctx, h.branch, t, r.After); err != nil {
		return s, err
	}
	t.Requester = by
	plan, err := h.planCommit(ctx, t, r)
	if err != nil {
		return s, err
	}
	kind := task.Reverting
	subject, body, _ := strings.Cut(summary, "\n\n")
	if plan.hasNewWork { // The commit is mostly that work, so its message must not call it a rewind.
		kind = task.Chore
		body = "This is the agent's work as it stood after: " + subject + "."
		subject = t.BareTitle()
	}
	summary, err = h.branch.ownSummary(ctx, t, kind, subject, body)
	if err != nil {
		return s, err
	}
	// A commit's checkpoint has the commit's files, so the history steps to them and back, in no turn.
	if err := s.add(ctx, h.branch.Mirror, 0, git.Step{From: r.After, To: plan.tree}); err != nil {
		return s, err
	}
	if err := s.commit(ctx, h.branch, plan.task, plan.tree, summary); err != nil {
		return s, err
	}
	s.Merged = plan.task.Merging() && s.Head != t.HeadSHA
	s.Uncommitted = plan.tree != r.After
	err = s.add(ctx, h.branch.Mirror, 0, git.Step{From: plan.tree, To: r.After})
	return s, err
}

func (s *Saved) add(ctx context.Context, mirror *git.Mirror, turn int, step git.Step) error {
	if step.From == step.To {
		return nil
	}
	pack, err := mirror.Pack(ctx, step)
	s.Checkpoints = append(s.Checkpoints, store.Checkpoint{Turn: turn, Tree: step.To, Pack: pack})
	return err
}

func (s *Saved) setDiff(ctx context.Context, b *Branch, t task.Task, tree string) (err error) {
	s.Diff, err = b.Diff(ctx, t.DiffBase(), tree)
	return err
}

func (s *Saved) commit(ctx context.Context, b *Branch, t task.Task, tree, summary string) (err error) {
	var commit *store.Checkpoint
	s.Head, commit, err = b.commitTree(ctx, t, tree, b.Message(t, summary))
	if commit != nil {
		s.Checkpoints = append(s.Checkpoints, *commit)
	}
	return err
}

// Revert starts a new task's branch by undoing, on its base, the changes between two commits. It makes no commit if
// files conflict, or if the base does not contain those changes.
func (b *Branch) Revert(
	ctx context.Context, t task.Task, from, to, summary string,
) (s Saved, conflicts []string, err error) {
	var step git.Step
	step.From, err = b.Mirror.TreeOf(ctx, t.BaseSHA)
	if err != nil {
		return s, nil, err
	}
	step.To, conflicts, err = b.Mirror.Merge(ctx, to, step.From, from)
	if err != nil {
		return s, nil, err
	}
	if err := s.add(ctx, b.Mirror, 0, step); err != nil {
		return s, nil, err
	}
	s.Head = t.HeadSHA
	if err := s.setDiff(ctx, b, t, step.To); err != nil || len(conflicts) > 0 {
		return s, conflicts, err
	}
	err = s.commit(ctx, b, t, step.To, summary)
	return s, nil, err
}
