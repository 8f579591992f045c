package agent

import (
	"fmt"
	"time"

	"github.com/handoff/handoff/internal/event"
)

const (
	// cacheLifetime is how long Anthropic keeps a request in its cache, unless it is asked for longer.
	cacheLifetime = 5 * time.Minute
	// People are told after missesToWarn requests in a row of at least worthCaching tokens read nothing from the cache.
	missesToWarn = 5
	worthCaching = 10_000
	cacheWarning = "model_cache"
)

// cacheRecord follows how the provider's cache has served one agent in this run.
type cacheRecord struct {
	misses    int
	lastReply time.Time
	// outlasted means that the agent's tools once took longer than the cache lasts.
	outlasted bool
}

// needsLonger reports whether to pay for a cache that lasts longer. An agent that has waited for one slow build is
// likely to wait for another.
func (c *cacheRecord) needsLonger(now time.Time) bool {
	if !c.lastReply.IsZero() && now.Sub(c.lastReply) > cacheLifetime {
		c.outlasted = true
	}
	return c.outlasted
}

// watchCache tells people, once in a conversation, that the cache never hits.
func (r *run) watchCache(usage event.Usage) {
	r.cache.lastReply = time.Now()
	isFree := usage.NanoUSD != nil && *usage.NanoUSD == 0
	if usage.CacheReadTokens > 0 || usage.InputTokens+usage.CacheWriteTokens < worthCaching || isFree {
		r.cache.misses = 0
		return
	}
	r.cache.misses++
	if r.cache.misses == missesToWarn && !r.conv.warned[cacheWarning] {
		r.record(event.SessionWarning{WarningType: cacheWarning, Message: fmt.Sprintf(
			"The last %d requests to %s read nothing from the prompt cache, which can make a task cost several times "+
				"as much. If the model is behind a gateway, turn caching on there. For Claude, use the gateway's "+
				"Anthropic API.", missesToWarn, r.model.Name)})
	}
}
