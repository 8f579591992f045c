package model

import (
	"context"
	"sync/atomic"
)

// Follow returns a client that calls current before each request, and connects again if the configuration has changed.
// A task that runs for hours thus gets a key that was replaced meanwhile.
func Follow(first Config, current func(context.Context) (Config, error)) (Client, error) {
	f := &follower{current: current}
	return f, f.connect(first)
}

type follower struct {
	current func(context.Context) (Config, error)
	latest  atomic.Pointer[connection]
}

type connection struct {
	cfg    Config
	client Client
}

func (f *follower) connect(cfg Config) error {
	connected, err := New(cfg)
	if err == nil {
		f.latest.Store(&connection{cfg, connected})
	}
	return err
}

// connected returns the client for the configuration as it is now. If that cannot be read, as when the model was
// removed, the last one serves.
func (f *follower) connected(ctx context.Context) (Client, error) {
	if cfg, err := f.current(ctx); err == nil && cfg != f.latest.Load().cfg {
		if err := f.connect(cfg); err != nil {
			return nil, err
		}
	}
	return f.latest.Load().client, nil
}

// Complete implements Client.
func (f *follower) Complete(ctx context.Context, req Request, onText func(string)) (Reply, error) {
	current, err := f.connected(ctx)
	if err != nil {
		return Reply{}, err
	}
	return current.Complete(ctx, req, onText)
}
