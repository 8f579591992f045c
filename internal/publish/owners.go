package publish

import (
	"context"
	"log/slog"

	"github.com/handoff/handoff/internal/branch"
	"github.com/handoff/handoff/internal/repoconfig"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

// recordOwners records who owns the changed files. A failure to find out is only logged, and does not block the push.
func (p *Publisher) recordOwners(ctx context.Context, lease *store.Lease, b *branch.Branch, t task.Task) error {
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

// codeOwners reads CODEOWNERS from the pinned default branch, so the agent cannot pick its own reviewers.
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
