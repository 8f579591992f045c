package web

import (
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// maxClients bounds each of the two generations of an allowances.
const maxClients = 20_000

// allowances gives each client a minute's requests at once, and refills them evenly.
type allowances[Client comparable] struct {
	perMinute int

	mu sync.Mutex
	// A client that is not seen for a whole generation is forgotten. After a minute its allowance was full anyway.
	current, previous map[Client]*rate.Limiter
	begun             time.Time
}

// take spends one request, or returns how long it is until there is one.
func (a *allowances[Client]) take(client Client, now time.Time) time.Duration {
	if a.perMinute == 0 {
		return 0
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if now.Sub(a.begun) >= time.Minute || len(a.current) >= maxClients {
		a.current, a.previous, a.begun = map[Client]*rate.Limiter{}, a.current, now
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

// places bounds how many things each client holds at once.
type places[Client comparable] struct {
	most int

	mu   sync.Mutex
	held map[Client]int
}

func (p *places[Client]) enter(client Client) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.most > 0 && p.held[client] >= p.most {
		return false
	}
	if p.held == nil {
		p.held = map[Client]int{}
	}
	p.held[client]++
	return true
}

func (p *places[Client]) leave(client Client) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.held[client]--
	if p.held[client] == 0 {
		delete(p.held, client)
	}
}
