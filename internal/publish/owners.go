package publish

import (
	"context"
	"log/slog"

	"github.com/handoff/handoff/internal/branch"
	"github.com/handoff/handoff/internal/repoconfig"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

// noteOwners records who owns the files of the commit that is about to be pushed. Work is pushed even if git cannot tell.
func (p *Publisher) noteOwners(ctx context.Context, lease *store.Lease, b *branch.Branch, t task.Task) error {
	if len(t.Pins) == 0 {
		return nil
	}
	owners, err := p.codeOwners(ctx, b, t)
	if err != nil {
		slog.Warn("reading CODEOWNERS failed", "task", t.ID, "error", err)
		return nil
	}
	return apply(ctx, lease, task.CodeOwnersFound{Owners: owners})
}

// codeOwners goes by the default branch as the task pinned it, so the agent cannot pick its own reviewers.
func (p *Publisher) codeOwners(ctx context.Context, b *branch.Branch, t task.Task) ([]string, error) {
	pin := t.Pins[0]
	remote, err := p.Settings.Remote(ctx, b.Repo)
	if err == nil && pin.SHA != t.BaseSHA {
		err = b.Mirror.Ensure(ctx, remote, pin.Ref, pin.SHA)
	}
	if err != nil {
		return nil, err
	}
	paths, err := b.Mirror.ChangedPaths(ctx, t.DiffBase(), t.Tip())
	if err != nil {
		return nil, err
	}
	files := b.Mirror.Tree(ctx, pin.SHA)
	owners := repoconfig.CodeOwners(files, paths)
	return owners, files.Err()
}
