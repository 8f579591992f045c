package jobs

import (
	"context"
	"errors"
	"time"
)

// freeSpace deletes expired checkpoints and facts, and gives their space in the database and in the mirrors back.
func (w *Worker) freeSpace(ctx context.Context) error {
	now := time.Now()
	collectErr := w.Store.CollectCheckpoints(ctx, now.Add(-w.Retention))
	forgetErr := w.Store.ForgetMemories(ctx, now)
	shrinkErr := w.Store.Shrink(ctx)
	if w.PruneMirrors == nil {
		return errors.Join(collectErr, forgetErr, shrinkErr)
	}
	return errors.Join(collectErr, forgetErr, shrinkErr, w.PruneMirrors(ctx, now))
}
