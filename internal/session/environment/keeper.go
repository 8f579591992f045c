package environment

import (
	"context"
	"log/slog"
	"sync"

	"github.com/handoff/handoff/internal/workspace/prepared"
)

// Keeper holds a worker's prepared environments, and does their upkeep in the background.
type Keeper struct {
	Cache prepared.Cache
	// Program changes with Handoff's version, and Salt is a secret of the instance's.
	Program, Salt string

	ctx      context.Context
	stop     context.CancelFunc
	running  sync.WaitGroup
	sweeping sync.Mutex
}

// Start clears what crashes have left. The upkeep ends with Close.
func (k *Keeper) Start() {
	k.ctx, k.stop = context.WithCancel(context.Background())
	k.sweep()
}

// Close ends the upkeep, and waits for it.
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
