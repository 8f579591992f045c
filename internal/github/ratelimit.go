package github

import (
	"cmp"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/handoff/handoff/internal/fault"
)

const (
	coreResource = "core"
	// defaultLimitWait is what GitHub asks for when a rate limit names no time.
	defaultLimitWait = time.Minute
)

// bucket is one allowance: GitHub counts searches and GraphQL apart from the rest.
type bucket struct{ quota, resource string }

type budget struct {
	remaining, limit int
	reset            time.Time
}

// limits remembers what GitHub said of each allowance, as it may ban a client that ignores a limit.
type limits struct {
	mu      sync.Mutex
	budgets map[bucket]budget
	pauses  map[bucket]time.Time
	// quotas names the installation that a repository draws on.
	quotas map[string]string
}

func newLimits() *limits {
	return &limits{budgets: map[bucket]budget{}, pauses: map[bucket]time.Time{}, quotas: map[string]string{}}
}

// RateBudget returns what GitHub last said of the allowance that calls in repo spend. It sends no request.
// Other repositories may share it. It is unknown before the first call, and on a server without limits.
func (c *Client) RateBudget(repo string) (remaining, limit int, reset time.Time, known bool) {
	c.limits.mu.Lock()
	defer c.limits.mu.Unlock()
	b, known := c.limits.budgets[bucket{cmp.Or(c.limits.quotas[strings.ToLower(repo)], c.machine.quota), coreResource}]
	if known && time.Now().After(b.reset) {
		b.remaining = b.limit
	}
	return b.remaining, b.limit, b.reset, known
}

func (l *limits) assign(repo string, to installation) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.quotas[repo] = to.quota()
	if to.ID == 0 {
		delete(l.quotas, repo)
	}
}

func resourceOf(root, address *url.URL) string {
	switch path := strings.TrimPrefix(address.Path, root.Path); {
	case address.String() == graphQLURL(root):
		return "graphql"
	case strings.HasPrefix(path, "search/"):
		return path
	}
	return coreResource
}

func (l *limits) admit(b bucket) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if wait := time.Until(l.pauses[b]); wait > 0 {
		return fault.Limited(max(wait, time.Second), "GitHub's rate limit is used up until %s",
			l.pauses[b].UTC().Format("15:04:05 MST"))
	}
	return nil
}

func (l *limits) observe(b bucket, resp *http.Response) {
	if b.quota == "" || resp.StatusCode == http.StatusUnauthorized {
		return // A 401 is counted against the address, not the account.
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if left, stated := budgetIn(resp.Header); stated && left.limit > 0 {
		l.budgets[b] = left
		if left.remaining == 0 {
			l.pauses[b] = left.reset
		}
	}
	if wait, limited := announcedWait(resp.StatusCode, resp.Header); limited {
		l.pauses[b] = time.Now().Add(wait)
	}
}

func budgetIn(header http.Header) (budget, bool) {
	remaining, remainingErr := strconv.Atoi(header.Get("X-RateLimit-Remaining"))
	reset, resetErr := strconv.ParseInt(header.Get("X-RateLimit-Reset"), 10, 64)
	limit, _ := strconv.Atoi(header.Get("X-RateLimit-Limit"))
	return budget{remaining, limit, time.Unix(reset, 0)}, remainingErr == nil && resetErr == nil
}

// announcedWait reads the headers itself, because go-github sees no rate limit in a 429.
func announcedWait(status int, header http.Header) (wait time.Duration, limited bool) {
	if status != http.StatusForbidden && status != http.StatusTooManyRequests {
		return 0, false
	}
	if seconds, err := strconv.Atoi(header.Get("Retry-After")); err == nil {
		return time.Duration(seconds) * time.Second, true
	}
	left, stated := budgetIn(header)
	return time.Until(left.reset), stated && left.remaining == 0
}

// limitWait says whether a refusal is a rate limit, and for how long.
func (r *refusal) limitWait() (wait time.Duration, limited bool) {
	if wait, limited := announcedWait(r.status, r.header); limited {
		return max(wait, time.Second), true
	}
	if !r.limitedUntil.IsZero() {
		return max(time.Until(r.limitedUntil), time.Second), true
	}
	saysSo := r.status == http.StatusForbidden && (r.says("rate limit") || r.says("abuse detection"))
	return defaultLimitWait, saysSo || r.status == http.StatusTooManyRequests
}
