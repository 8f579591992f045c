package store

import "context"

// Confirm returns ErrLeaseLost unless the lease is still held. It is for effects that the database cannot fence.
func (l *Lease) Confirm(ctx context.Context) error {
	var fences []int64
	return touched(l.held(l.store.read(ctx)).Pluck("fence", &fences), ErrLeaseLost)
}
