package access

import (
	"context"
	"maps"
	"sync"
	"time"
)

const (
	defaultPermissionLife = time.Minute
	// keptLife is how long GitHub's last answer still lets a person read, if GitHub cannot be asked again.
	keptLife = 15 * time.Minute
	// failureLife is how long a failure is cached, so that not every request calls GitHub during an outage.
	failureLife   = 5 * time.Second
	answerTimeout = 10 * time.Second
)

// answer is what is known of one question to GitHub.
type answer[V any] struct {
	value V
	// at is when GitHub was asked for the value. It is zero if there is no value.
	at time.Time
	// err is why the latest request failed. The value is then from an earlier one.
	err error
}

// kept reports whether there is a value that is recent enough to read by.
func (a answer[V]) kept() bool { return time.Since(a.at) < keptLife }

// answers caches the answers of GitHub, or of the OpenID Connect provider, on this node. Its zero value is ready.
type answers[K comparable, V any] struct {
	mu      sync.Mutex
	entries map[K]*entry[V]
	swept   time.Time
}

// entry is one question. Requests that need its answer at the same time share one call to GitHub.
type entry[V any] struct {
	// used is guarded by the cache's lock, and the rest by asking.
	used   time.Time
	asking sync.Mutex
	answer answer[V]
	ended  time.Time
}

func (c *answers[K, V]) entry(key K) *entry[V] {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.entries == nil {
		c.entries = map[K]*entry[V]{}
	}
	if time.Since(c.swept) > keptLife {
		c.swept = time.Now()
		maps.DeleteFunc(c.entries, func(_ K, e *entry[V]) bool { return time.Since(e.used) > keptLife })
	}
	if c.entries[key] == nil {
		c.entries[key] = &entry[V]{}
	}
	c.entries[key].used = time.Now()
	return c.entries[key]
}

// get returns the cached answer, unless it is older than life. An answer's age counts from before GitHub was asked, so
// that a slow answer is not trusted for longer.
func (c *answers[K, V]) get(
	ctx context.Context, key K, life time.Duration, ask func(context.Context) (V, error),
) answer[V] {
	e := c.entry(key)
	e.asking.Lock()
	defer e.asking.Unlock()
	if time.Since(e.answer.at) < life || (e.answer.err != nil && time.Since(e.ended) < min(life, failureLife)) {
		return e.answer
	}
	// Other requests may be waiting for the answer, so it outlives the one that asked.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), answerTimeout)
	defer cancel()
	began := time.Now()
	value, err := ask(ctx)
	e.ended = time.Now()
	e.answer.err = err
	if err == nil {
		e.answer.value = value
		e.answer.at = began
	}
	return e.answer
}

// peek returns the cached answer, whatever its age.
func (c *answers[K, V]) peek(key K) answer[V] {
	e := c.entry(key)
	e.asking.Lock()
	defer e.asking.Unlock()
	return e.answer
}

func (c *answers[K, V]) forget(selects func(K) bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	maps.DeleteFunc(c.entries, func(key K, _ *entry[V]) bool { return selects(key) })
}
