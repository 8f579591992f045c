package firewall

import (
	"sync"
	"time"
)

// maxCachedHosts bounds a cache, since a sandbox chooses its keys.
const maxCachedHosts = 1024

// hostCache remembers a value for each host for a while.
type hostCache[V any] struct {
	lifetime time.Duration
	mu       sync.Mutex
	entries  map[string]cached[V]
}

type cached[V any] struct {
	value   func() (V, error)
	expires time.Time
}

// get returns the host's value, and computes it if necessary. Concurrent callers share one computation.
func (c *hostCache[V]) get(host string, compute func() (V, error)) (V, error) {
	c.mu.Lock()
	entry := c.entries[host]
	if time.Now().After(entry.expires) {
		if c.entries == nil || len(c.entries) >= maxCachedHosts {
			c.entries = map[string]cached[V]{}
		}
		entry = cached[V]{sync.OnceValues(compute), time.Now().Add(c.lifetime)}
		c.entries[host] = entry
	}
	c.mu.Unlock()
	return entry.value()
}
