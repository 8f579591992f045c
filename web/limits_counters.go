package web

import (
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// maxClients bounds each of the two generations of an allowances.
const maxClients = 20_000

// rateLimit gives each client a minute's requests at once, and refills them evenly.
type rateLimit[Client comparable] struct {
	perMinute int

	mu sync.Mutex
	// A client that is not seen for a whole generation is forgotten. After a minute its allowance was full anyway.
	current, previous map[Client]*rate.Limiter
	rotatedAt         time.Time
}

// take spends one request, or returns how long it is until there is one.
func (a *rateLimit[Client]) take(client Client, now time.Time) time.Duration {
	if a.perMinute == 0 {
		return 0
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if now.Sub(a.rotatedAt) >= time.Minute || len(a.current) >= maxClients {
		a.current, a.previous, a.rotatedAt = map[Client]*rate.Limiter{}, a.current, now
	}
	left := a.current[client]
	if left == nil {
		left = a.previous[client]
		if left == nil {
			left = rate.NewLimiter(rate.Limit(a.perMinute)/60, a.perMinute)
		}
		a.current[client] = left
	}
	request := left.ReserveN(now, 1)
	wait := request.DelayFrom(now)
	if wait > 0 {
		request.CancelAt(now)
	}
	return wait
}

// concurrencyLimit bounds how many things each client holds at once.
type concurrencyLimit[Client comparable] struct {
	limit int

	mu    sync.Mutex
	inUse map[Client]int
}

func (p *concurrencyLimit[Client]) acquire(client Client) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.limit > 0 && p.inUse[client] >= p.limit {
		return false
	}
	if p.inUse == nil {
		p.inUse = map[Client]int{}
	}
	p.inUse[client]++
	return true
}

func (p *concurrencyLimit[Client]) release(client Client) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.inUse[client]--
	if p.inUse[client] == 0 {
		delete(p.inUse, client)
	}
}
