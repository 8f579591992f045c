package publish

import (
	"context"
	"time"

	"github.com/handoff/handoff/internal/store"
)

// stoppedWorkerWait is how long a commit of unfinished work waits for a stopped worker. Files that are saved later get
// a commit of their own.
const stoppedWorkerWait = 10 * time.Second

// saveStoppedWork is saveWork once a worker that was stopped has saved its files, so that they make one commit.
func (p *Publisher) saveStoppedWork(ctx context.Context, lease *store.Lease) error {
	waiting, cancel := context.WithTimeout(ctx, stoppedWorkerWait)
	defer cancel()
	if err := p.Store.AwaitStoppedWorker(waiting, lease.Subject); err != nil && waiting.Err() == nil {
		return err
	}
	t, err := p.Store.Task(ctx, lease.Subject)
	if err != nil {
		return err
	}
	return p.saveWork(ctx, lease, t)
}
