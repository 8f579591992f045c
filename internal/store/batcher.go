package store

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"gorm.io/gorm"
)

const maxBatch = 256

var errClosed = errors.New("the database is closed")

// batcher lets the writes that are waiting share one SQLite commit, and so one disk flush.
// Each has a savepoint, so that one that fails leaves the others whole.
type batcher struct {
	writes        chan pendingWrite
	quit, stopped chan struct{}
	closing       sync.Once
}

type pendingWrite struct {
	body func(*gorm.DB) error
	done chan error
}

func startBatcher(db *gorm.DB) *batcher {
	b := &batcher{writes: make(chan pendingWrite), quit: make(chan struct{}), stopped: make(chan struct{})}
	go func() {
		defer close(b.stopped)
		for {
			select {
			case first := <-b.writes:
				commit(db, b.gather(first))
			case <-b.quit:
				return
			}
		}
	}()
	return b
}

func (b *batcher) gather(first pendingWrite) []pendingWrite {
	batch := []pendingWrite{first}
	for len(batch) < maxBatch {
		select {
		case next := <-b.writes:
			batch = append(batch, next)
		default:
			return batch
		}
	}
	return batch
}

func commit(db *gorm.DB, batch []pendingWrite) {
	outcomes := make([]error, len(batch))
	err := db.Transaction(func(tx *gorm.DB) error {
		for i, write := range batch {
			if err := tx.Exec("SAVEPOINT one").Error; err != nil {
				return err
			}
			end := "RELEASE one"
			outcomes[i] = write.body(tx)
			if outcomes[i] != nil {
				end = "ROLLBACK TO one; RELEASE one"
			}
			// After a full disk SQLite has rolled back the whole batch, and this fails too.
			if err := tx.Exec(end).Error; err != nil {
				return cmp.Or(outcomes[i], err)
			}
		}
		return nil
	})
	for i, write := range batch {
		write.done <- cmp.Or(err, outcomes[i])
	}
}

// run returns once the write has committed or failed. A write that has begun is not cancelled.
func (b *batcher) run(ctx context.Context, body func(*gorm.DB) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	write := pendingWrite{body: body, done: make(chan error, 1)}
	select {
	case b.writes <- write:
		return <-write.done
	case <-b.quit:
		return errClosed
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (b *batcher) stop() {
	b.closing.Do(func() { close(b.quit) })
	<-b.stopped
}
