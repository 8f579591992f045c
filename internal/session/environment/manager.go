package environment

import (
	"context"
	"errors"
	"log/slog"
	"sync"

	"github.com/handoff/handoff/internal/workspace/images"
	"github.com/handoff/handoff/internal/workspace/prepared"
)

// Manager is a worker's cache of prepared environments. It evicts and refreshes them in the background.
type Manager struct {
	Cache  prepared.Cache
	Images images.Store
	// Program is Handoff's version, and Salt is a secret of the instance. Both go into each environment's recipe.
	Program, Salt string

	ctx      context.Context
	stop     context.CancelFunc
	running  sync.WaitGroup
	sweeping sync.Mutex
}

// Start removes what crashes have left behind, and allows background work until Close.
func (m *Manager) Start() {
	m.ctx, m.stop = context.WithCancel(context.Background())
	m.sweep()
}

// Close cancels the background work, and waits for it to end.
func (m *Manager) Close() {
	m.stop()
	m.running.Wait()
}

func (m *Manager) inBackground(what string, do func(context.Context) error) {
	m.running.Go(func() {
		if err := do(m.ctx); err != nil && m.ctx.Err() == nil {
			slog.Warn(what+" failed", "error", err)
		}
	})
}

func (m *Manager) sweep() {
	m.inBackground("evicting prepared environments and images", func(context.Context) error {
		m.sweeping.Lock()
		defer m.sweeping.Unlock()
		err := m.Cache.Sweep()
		return errors.Join(err, m.Images.Sweep(m.Cache.Images()))
	})
}
