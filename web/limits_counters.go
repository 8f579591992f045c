package web

import (
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// maxClients bounds each of the two maps of a rateLimit.
const maxClients = 20_000

// rateLimit has a token bucket for each client. A bucket holds a minute's requests, and refills evenly.
type rateLimit[Client comparable] struct {
	perMinute int

	mu sync.Mutex
	// Each minute, or when it is full, current becomes previous. A client in neither map is forgotten, which loses
	// nothing: after a minute its bucket was full anyway.
	current, previous map[Client]*rate.Limiter
	rotatedAt         time.Time
}

// take counts one request and returns 0, or returns how long the client must wait.
func (l *rateLimit[Client]) take(client Client, now time.Time) time.Duration {
	if l.perMinute == 0 {
		return 0
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if now.Sub(l.rotatedAt) >= time.Minute || len(l.current) >= maxClients {
		l.previous = l.current
		l.current = map[Client]*rate.Limiter{}
		l.rotatedAt = now
	}
	bucket := l.current[client]
	if bucket == nil {
		bucket = l.previous[client]
		if bucket == nil {
			bucket = rate.NewLimiter(rate.Limit(l.perMinute)/60, l.perMinute)
		}
		l.current[client] = bucket
	}
	request := bucket.ReserveN(now, 1)
	wait := request.DelayFrom(now)
	if wait > 0 {
		request.CancelAt(now)
	}
	return wait
}

// concurrencyLimit bounds how many things each client has open at once. A limit of 0 means no limit.
type concurrencyLimit[Client comparable] struct {
	limit int

	mu    sync.Mutex
	inUse map[Client]int
}

func (l *concurrencyLimit[Client]) acquire(client Client) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.limit > 0 && l.inUse[client] >= l.limit {
		return false
	}
	if l.inUse == nil {
		l.inUse = map[Client]int{}
	}
	l.inUse[client]++
	return true
}

func (l *concurrencyLimit[Client]) release(client Client) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.inUse[client]--
	if l.inUse[client] == 0 {
		delete(l.inUse, client)
	}
}
