package environment

import (
	"context"
	"log/slog"
	"sync"

	"github.com/handoff/handoff/internal/workspace/prepared"
)

// Keeper is a worker's cache of prepared environments. It evicts and refreshes them in the background.
type Keeper struct {
	Cache prepared.Cache
	// Program is Handoff's version, and Salt is a secret of the instance. Both go into each environment's recipe.
	Program, Salt string

	ctx      context.Context
	stop     context.CancelFunc
	running  sync.WaitGroup
	sweeping sync.Mutex
}

// Start removes what crashes have left behind, and allows background work until Close.
func (k *Keeper) Start() {
	k.ctx, k.stop = context.WithCancel(context.Background())
	k.sweep()
}

// Close cancels the background work, and waits for it to end.
func (k *Keeper) Close() {
	k.stop()
	k.running.Wait()
}

func (k *Keeper) inBackground(what string, do func(context.Context) error) {
	k.running.Go(func() {
		if err := do(k.ctx); err != nil && k.ctx.Err() == nil {
			slog.Warn(what+" failed", "error", err)
		}
	})
}

func (k *Keeper) sweep() {
	k.inBackground("evicting prepared environments", func(context.Context) error {
		k.sweeping.Lock()
		defer k.sweeping.Unlock()
		return k.Cache.Sweep()
	})
}
