package branch

import (
	"cmp"
	"context"
	"slices"

	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/workspace/git"
	"github.com/handoff/handoff/internal/workspace/rewind"
)

// History is a task's checkpoints, with all of their files in the mirror.
type History struct {
	branch      *Branch
	task        task.Task
	checkpoints []store.Checkpoint
	// trees has the tree before each checkpoint, and then the newest.
	trees []string
}

// History reads the checkpoints of the task that the branch was opened for.
func (b *Branch) History(ctx context.Context, t task.Task) (h *History, err error) {
	h = &History{branch: b, task: t, trees: make([]string, 1)}
	h.checkpoints, err = b.store.Checkpoints(ctx, t.ID)
	if err != nil {
		return nil, err
	}
	for _, checkpoint := range h.checkpoints {
		h.trees = append(h.trees, checkpoint.Tree)
	}
	// Open only makes sure that the mirror has the newest checkpoint.
	if err := b.Require(ctx, t, h.trees[1:]); err != nil {
		return nil, err
	}
	h.trees[0], err = b.Mirror.TreeOf(ctx, cmp.Or(t.Collected.Commit, t.BaseSHA))
	return h, err
}

func (h *History) newestTree() string { return h.trees[len(h.trees)-1] }

// Work is a set of changes that a rewind, a revert or an undo takes back.
type Work struct {
	Turns []rewind.Turn
	// Commits are the attempts that contain any of those changes.
	Commits []string
	// undoes means that the changes are a rewind's, whose files come back exactly as they were.
	undoes bool
	// committed means that some of the changes are in a commit.
	committed bool
	// first is the index of the first checkpoint that has any of the changes.
	first int
}

// Since returns all that the agent, and rewinds, have changed from a turn on.
func (h *History) Since(ctx context.Context, turn int) (work Work, err error) {
	first := slices.IndexFunc(h.checkpoints, func(c store.Checkpoint) bool { return c.Turn >= turn })
	if first < 0 {
		return work, nil
	}
	work.first = first
	work.committed = first < h.lastCommit()
	for _, commit := range h.task.CurrentAttempts() {
		if h.indexOf(commit.SHA) > first {
			work.Commits = append(work.Commits, commit.SHA)
		}
	}
	work.Turns, err = h.turns(ctx, first, len(h.checkpoints), func(c store.Checkpoint) bool { return c.Turn != 0 })
	return work, err
}

// Attempt returns what the agent changed in the attempt that ended with commit, exempt from rewind's size limits. An
// empty commit means the newest attempt, finished or not. A commit that ended no attempt gives no turns.
func (h *History) Attempt(ctx context.Context, commit string) (work Work, err error) {
	end := h.indexOf(commit)
	if commit == "" {
		for i, checkpoint := range h.checkpoints {
			if checkpoint.Turn > 0 {
				end = i + 1
			}
		}
		commit = h.attemptAfter(end - 1)
	}
	start := end
	for i := end - 1; i >= 0 && !h.endsAttempt(h.checkpoints[i].CommitSHA); i-- {
		if h.checkpoints[i].Turn > 0 {
			start = i
		}
	}
	if start == end || h.restores(commit) {
		return work, nil
	}
	turns, err := h.turns(ctx, start, end, func(c store.Checkpoint) bool { return c.Turn != 0 })
	if err != nil {
		return work, err
	}
	work.first = start
	work.committed = start < h.lastCommit()
	paths := map[string]bool{}
	for _, turn := range turns {
		work.Turns = append(work.Turns, unlimited(turn.Changes))
		for _, change := range turn.Changes {
			paths[change.Path] = true
		}
	}
	// Include later rewinds of the same files, or their changes would be mistaken for a person's edits.
	rewinds, err := h.turns(ctx, end, len(h.checkpoints),
		func(c store.Checkpoint) bool { return c.Turn == store.RestoredTurn })
	for _, turn := range rewinds {
		work.Turns = append(work.Turns,
			unlimited(slices.DeleteFunc(turn.Changes, func(c rewind.Change) bool { return !paths[c.Path] })))
	}
	if slices.ContainsFunc(h.task.CurrentAttempts(), func(c task.Commit) bool { return c.SHA == commit }) {
		work.Commits = []string{commit}
	}
	return work, err
}

// Between returns what a rewind changed.
func (h *History) Between(ctx context.Context, before, after string) (Work, error) {
	changes, err := h.branch.Mirror.Changes(ctx, git.Step{From: before, To: after})
	if err != nil {
		return Work{}, err
	}
	return Work{Turns: []rewind.Turn{unlimited(changes[0])}, undoes: true}, nil
}

// AttemptOf returns the commit that ended the attempt with that turn, or "" if none has.
func (h *History) AttemptOf(turn int) string {
	return h.attemptAfter(slices.IndexFunc(h.checkpoints, func(c store.Checkpoint) bool { return c.Turn >= turn }))
}

func (h *History) attemptAfter(index int) string {
	for _, checkpoint := range h.checkpoints[max(index, 0):] {
		if h.endsAttempt(checkpoint.CommitSHA) {
			return checkpoint.CommitSHA
		}
	}
	return ""
}

func (h *History) endsAttempt(commit string) bool {
	return slices.ContainsFunc(h.task.Commits, func(c task.Commit) bool { return c.SHA == commit && !c.Restores })
}

func (h *History) restores(commit string) bool {
	return slices.ContainsFunc(h.task.Commits, func(c task.Commit) bool { return c.SHA == commit && c.Restores })
}

// lastCommit returns the index of the newest checkpoint that committed the agent's files, or -1.
func (h *History) lastCommit() int {
	for i, checkpoint := range slices.Backward(h.checkpoints) {
		if checkpoint.CommitSHA != "" && !h.restores(checkpoint.CommitSHA) {
			return i
		}
	}
	return -1
}

func (h *History) indexOf(commit string) int {
	return slices.IndexFunc(h.checkpoints,
		func(c store.Checkpoint) bool { return commit != "" && c.CommitSHA == commit })
}

// turns returns the changes of the wanted checkpoints, by turn. A turn with sub-agents or questions has several
// checkpoints.
func (h *History) turns(
	ctx context.Context, start, end int, wanted func(store.Checkpoint) bool,
) (turns []rewind.Turn, err error) {
	var steps []git.Step
	var numbers []int
	for i := start; i < end; i++ {
		if wanted(h.checkpoints[i]) {
			steps = append(steps, git.Step{From: h.trees[i], To: h.trees[i+1]})
			numbers = append(numbers, max(h.checkpoints[i].Turn, 0))
		}
	}
	changes, err := h.branch.Mirror.Changes(ctx, steps...)
	for i := range changes {
		if i == 0 || numbers[i] != numbers[i-1] {
			turns = append(turns, rewind.Turn{Number: numbers[i]})
		}
		last := &turns[len(turns)-1]
		last.Changes = append(last.Changes, changes[i]...)
	}
	return turns, err
}
