// Package jobs moves work from the database's outbox to workers, through asynq. The broker only
// delivers: leases, retries and stopping are in SQL, so losing all of Redis loses nothing.
package jobs

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/redis/go-redis/v9"

	"github.com/handoff/handoff/internal/fault"
)

// Broker is a connection to a Redis server, or to miniredis running inside this process (the embedded broker).
type Broker struct {
	client *redis.Client
	// embedded is nil for a real server.
	embedded *miniredis.Miniredis
	// enqueued counts the deliveries that the embedded broker was given. It chooses their task IDs.
	enqueued atomic.Uint64

	// open ends when Close is called, and inUse is read-locked by each running worker.
	open       context.Context
	startClose context.CancelFunc
	inUse      sync.RWMutex
}

// OpenBroker connects to a redis:// URL. With none, it starts the embedded broker, which opens no port.
func OpenBroker(ctx context.Context, url string) (*Broker, error) {
	b := &Broker{}
	b.open, b.startClose = context.WithCancel(context.WithoutCancel(ctx))
	options := &redis.Options{}
	if url == "" {
		b.embedded = miniredis.NewMiniRedis()
		options.Dialer = func(context.Context, string, string) (net.Conn, error) { return b.embedded.Dial() }
	} else {
		var err error
		options, err = redis.ParseURL(url)
		if err != nil {
			// The parser's own error would repeat the URL, and with it the password.
			return nil, errors.New("HANDOFF_REDIS_URL is not of the form redis://[:password@]host:port[/database]")
		}
	}
	b.client = redis.NewClient(options)
	if err := b.client.Ping(ctx).Err(); err != nil {
		return nil, errors.Join(fmt.Errorf("reaching Redis: %w", err), b.Close())
	}
	return b, nil
}

// Ping reports whether the broker answers.
func (b *Broker) Ping(ctx context.Context) error { return b.client.Ping(ctx).Err() }

// Close stops the workers that still run, and disconnects. asynq panics if its connection closes first, which would
// hide the failure that is ending the process.
func (b *Broker) Close() error {
	b.startClose()
	b.inUse.Lock()
	defer b.inUse.Unlock()
	err := b.client.Close()
	if b.embedded != nil {
		b.embedded.Close()
	}
	return err
}

// every calls step at once and then at each interval, until ctx ends. It logs a step's error or panic, and goes on.
func every(ctx context.Context, interval time.Duration, activity string, step func(context.Context) error) {
	for ticker := time.NewTicker(interval); ; {
		err := fault.CatchPanic(func() error { return step(ctx) })
		if err != nil && ctx.Err() == nil {
			slog.Warn(activity+" failed", "error", err)
		}
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
	}
}
