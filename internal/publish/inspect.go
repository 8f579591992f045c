package publish

import (
	"context"

	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

// inspect flags a commit that no check will judge, such as that of an interrupted attempt.
func (p *Publisher) inspect(ctx context.Context, lease *store.Lease, t task.Task) error {
	if t.HeadSHA == t.InspectedSHA {
		return nil
	}
	b, err := p.Branches.Open(ctx, t)
	if err != nil {
		return err
	}
	_, inspected, err := b.Inspect(ctx, t)
	if err != nil {
		return err
	}
	_, err = lease.Save(ctx, inspected)
	return err
}
