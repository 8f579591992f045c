package branch

import (
	"context"

	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

// Unfinished is what came of an interrupted attempt's files.
type Unfinished struct {
	// Head is the task's newest commit from then on. Checkpoint is set if that commit is new.
	Head       string
	Checkpoint *store.Checkpoint
	// WhyNot is set if the files have work that must not be committed.
	WhyNot string
}

// CommitUnfinished commits an interrupted attempt's files, with any merge of the base that the agent has finished.
func (b *Branch) CommitUnfinished(ctx context.Context, t task.Task) (u Unfinished, err error) {
	u.Head = t.HeadSHA
	tree, err := b.Tree(ctx, t)
	if err != nil {
		return u, err
	}
	if committed, err := b.isCommitted(ctx, t, tree); err != nil || committed {
		return u, err
	}
	u.WhyNot = t.WhyKeptBack()
	if u.WhyNot != "" {
		return u, nil
	}
	marked, err := b.Unresolved(ctx, t)
	if err != nil || len(marked) > 0 {
		u.WhyNot = "Some files still have conflict markers."
		return u, err
	}
	summary, err := b.ownSummary(ctx, t, task.Chore, "Unfinished: "+t.BareTitle(),
		"The agent was interrupted. No check or git hook has run on this.")
	if err != nil {
		return u, err
	}
	u.Head, u.Checkpoint, err = b.commitTree(ctx, t, tree, b.Message(t, summary))
	return u, err
}
