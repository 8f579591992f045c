package store

import (
	"context"
	"errors"
	"sync"

	"gorm.io/gorm"

	"github.com/handoff/handoff/internal/fault"
)

const maxBatch = 256

var errClosed = errors.New("the database is closed")

// batcher is SQLite's only writer. The writes that are waiting share one commit, and so one disk flush. Each write has
// its own savepoint, so one that fails or panics is rolled back without affecting the others.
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

// gather returns the first write and those that are already waiting behind it.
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

// commit runs the batch in one transaction, and then sends each write its result.
func commit(db *gorm.DB, batch []pendingWrite) {
	writeErrs := make([]error, len(batch))
	batchErr := db.Transaction(func(tx *gorm.DB) error {
		for i, write := range batch {
			if err := tx.Exec("SAVEPOINT one").Error; err != nil {
				return err
			}
			writeErrs[i] = fault.CatchPanic(func() error { return write.body(tx) })
			if writeErrs[i] == nil {
				if err := tx.Exec("RELEASE one").Error; err != nil {
					return err
				}
				continue
			}
			if tx.Exec("ROLLBACK TO one; RELEASE one").Error != nil {
				// On a full disk SQLite has already rolled back the whole batch. The write's error names the cause.
				return writeErrs[i]
			}
		}
		return nil
	})
	for i, write := range batch {
		if batchErr != nil {
			write.done <- batchErr
		} else {
			write.done <- writeErrs[i]
		}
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
