package store

import (
	"context"

	"github.com/handoff/handoff/internal/task"
)

// SaveStoppedTurn is the one write that a revoked lease may make: the end of a turn that a stop overtook.
func (l *Lease) SaveStoppedTurn(ctx context.Context, p Progress) error {
	p.Fact = task.TurnKept{}
	_, err := l.save(ctx, p, l.writeOnceRevoked)
	return err
}

// writeOnceRevoked needs the fence to have been raised just once, so no worker, rewind or earlier call has touched the session since.
func (l *Lease) writeOnceRevoked(ctx context.Context, body func(*transaction, task.Task) error) error {
	return l.store.write(ctx, func(tx *transaction) error {
		current, err := tx.lockTask(l.Subject)
		if err != nil {
			return err
		}
		if err := touched(l.row(tx.DB).Where("fence = ?", l.Fence+1).Update("fence", l.Fence+2), ErrLeaseLost); err != nil {
			return err
		}
		return body(tx, current)
	})
}
