package branch

import (
	"cmp"
	"context"
	"fmt"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

// Retarget returns what to store for a task whose pull request now goes into base.
func (b *Branch) Retarget(ctx context.Context, t task.Task, base string) (progress store.Progress, err error) {
	tip, err := b.Fetch(ctx, base)
	if err != nil {
		return progress, fmt.Errorf("fetching the pull request's new base: %w", err)
	}
	fork, err := b.forkOf(ctx, t.Tip(), tip)
	if err != nil {
		return progress, err
	}
	fork = cmp.Or(fork, t.DiffBase())
	tree, err := b.Tree(ctx, t)
	if err != nil {
		return progress, err
	}
	message := fmt.Sprintf("The pull request now goes into %s instead of %s.", base, t.BaseRef)
	progress.Events = []event.Event{event.New(event.SessionInfo{InfoType: "retargeted", Message: message})}
	progress.Fact = task.BaseRetargeted{Base: base, Commit: t.Tip(), Fork: fork}
	progress.Diff, err = b.Diff(ctx, fork, tree)
	return progress, err
}
