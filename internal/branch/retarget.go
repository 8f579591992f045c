package branch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/workspace/git"
)

// Retarget returns what to store for a task whose work now goes into base.
func (b *Branch) Retarget(ctx context.Context, t task.Task, base string) (progress store.Progress, err error) {
	tip, err := b.Fetch(ctx, base)
	if err != nil {
		return progress, fmt.Errorf("fetching the task's new base: %w", err)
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
	message := fmt.Sprintf("The work now goes into %s instead of %s.", base, t.BaseRef)
	progress.Events = []event.Event{event.New(event.SessionInfo{InfoType: "retargeted", Message: message})}
	progress.Fact = task.BaseRetargeted{Base: base, Commit: t.Tip(), Fork: fork}
	progress.Diff, err = b.Diff(ctx, fork, tree)
	return progress, err
}

// Successor returns the branch into which a deleted branch was merged on GitHub, or "" if there is none. If that one
// is deleted too, it follows the merges further down the stack.
func (b *Branch) Successor(ctx context.Context, deleted string) (string, error) {
	if !b.Repo.OnGitHub() {
		return "", nil
	}
	client, err := b.settings.GitHubClient(ctx)
	if err != nil {
		return "", err
	}
	seen := []string{deleted}
	for {
		next, err := client.MergedInto(ctx, b.Repo.Name, seen[len(seen)-1])
		if err != nil || next == "" || slices.Contains(seen, next) {
			return "", err
		}
		_, err = b.Fetch(ctx, next)
		if !errors.Is(err, git.ErrNoBranch) {
			return next, err
		}
		seen = append(seen, next)
	}
}

// FetchBase fetches a task's base, or its successor if it was merged and deleted.
func (b *Branch) FetchBase(ctx context.Context, wanted string) (name, commit string, _ error) {
	commit, fetchErr := b.Fetch(ctx, wanted)
	if !errors.Is(fetchErr, git.ErrNoBranch) {
		return wanted, commit, fetchErr
	}
	name, err := b.Successor(ctx, wanted)
	if err != nil {
		return wanted, "", err
	}
	if name == "" {
		return wanted, "", fetchErr
	}
	commit, err = b.Fetch(ctx, name)
	return name, commit, err
}
