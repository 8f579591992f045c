package branch

import (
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
	// Before is the task's files with the person's changes, and After is the result.
	Before, After string
	Restored      []string
	Skipped       []rewind.Skip
}

// Plan fetches the branch, and works out what taking the work back leaves of it.
func (h *History) Plan(ctx context.Context, work Work) (r Restoration, err error) {
	t := h.task
	r.Before = h.trees[len(h.trees)-1]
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
	}
	files, err := h.branch.Mirror.Files(ctx, r.Before)
	if err != nil {
		return r, err
	}
	var changes []rewind.Change
	changes, r.Skipped = rewind.Plan(work.Turns, files)
	r.After, err = h.branch.Mirror.Edit(ctx, r.Before, changes)
	if err != nil {
		return r, err
	}
	// Rewinding the turn that resolved a conflict would bring its markers back, so such files are skipped.
	if !t.Unresolved() && (t.FollowedSHA != "" || t.TargetSHA != "") {
		marked, err := h.branch.marked(ctx, t, r.Before, r.After)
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

// Saved is what must be stored for files that were made without a workspace.
type Saved struct {
	// Head is the task's newest commit from then on.
	Head        string
	Checkpoints []store.Checkpoint
	Diff        *store.Diff
}

// Save commits a restoration on top of the branch. An unfinished merge is not committed: the agent finishes it.
func (h *History) Save(ctx context.Context, r Restoration, summary string, by task.Person) (s Saved, err error) {
	t := h.task
	if r.Followed != "" {
		t = t.Following(r.Followed)
	}
	if err := s.add(ctx, h.branch.Mirror, 0, git.Step{From: h.trees[len(h.trees)-1], To: r.Before}); err != nil {
		return s, err
	}
	if err := s.add(ctx, h.branch.Mirror, store.RestoredTurn, git.Step{From: r.Before, To: r.After}); err != nil {
		return s, err
	}
	// If the files include uncommitted work, the commit is mostly that work, so its message must not call it a rewind.
	parent, err := h.branch.Mirror.TreeOf(ctx, t.Parent())
	if err != nil {
		return s, err
	}
	if parent != r.Before {
		done, _, _ := strings.Cut(summary, "\n")
		summary = t.Title + "\n\nThis is the agent's work as it stood after: " + done + "."
	}
	t.Requester = by
	err = s.finish(ctx, h.branch, t, r.After, summary)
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

func (s *Saved) finish(ctx context.Context, b *Branch, t task.Task, tree, summary string) (err error) {
	s.Head = t.HeadSHA
	s.Diff = &store.Diff{}
	s.Diff.Patch, s.Diff.Truncated, err = b.Mirror.Diff(ctx, t.DiffBase(), tree, MaxDiffBytes)
	if err != nil || t.Merging() || t.Unresolved() {
		return err
	}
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
	t.Markers = task.NoMarkers
	if len(conflicts) > 0 {
		t.Markers = task.MarkersLeft
	}
	err = s.finish(ctx, b, t, step.To, summary)
	return s, conflicts, err
}
