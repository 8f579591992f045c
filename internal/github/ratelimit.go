package github

import (
	"bytes"
	"cmp"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/lazyregexp"
)

const (
	coreResource = "core"
	// defaultLimitWait is how long GitHub's documentation says to wait when a rate limit gives no time.
	defaultLimitWait = time.Minute
)

// bucket identifies one rate limit: a credential's quota, and the resource that it is spent on. GitHub counts searches
// and GraphQL separately from other requests.
type bucket struct{ quota, resource string }

// budget is the state of a rate limit, as the X-RateLimit headers gave it.
type budget struct {
	remaining, limit int
	reset            time.Time
}

// limits remembers the state of each rate limit, and holds back requests while one is used up. GitHub may ban a client
// that keeps sending them.
type limits struct {
	mu      sync.Mutex
	budgets map[bucket]budget
	pauses  map[bucket]time.Time
	// quotas maps a repository to the quota of the installation that it belongs to.
	quotas map[string]string
}

func newLimits() *limits {
	return &limits{budgets: map[bucket]budget{}, pauses: map[bucket]time.Time{}, quotas: map[string]string{}}
}

// RateBudget returns the last known state of the rate limit that calls in repo count against. It sends no request.
// Other repositories may share the limit. known is false before the first call, and on a server without rate limits.
func (c *Client) RateBudget(repo string) (remaining, limit int, reset time.Time, known bool) {
	c.limits.mu.Lock()
	defer c.limits.mu.Unlock()
	quota := cmp.Or(c.limits.quotas[strings.ToLower(repo)], c.machine.quota)
	b, known := c.limits.budgets[bucket{quota, coreResource}]
	if known && time.Now().After(b.reset) {
		b.remaining = b.limit
	}
	return b.remaining, b.limit, b.reset, known
}

// assign records which installation's quota a repository uses.
func (l *limits) assign(repo string, to installation) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.quotas[repo] = to.quota()
	if to.ID == 0 {
		delete(l.quotas, repo)
	}
}

// resourceOf returns the resource whose rate limit a request counts against.
func resourceOf(root, address *url.URL) string {
	switch path := strings.TrimPrefix(address.Path, root.Path); {
	case address.String() == graphQLURL(root):
		return "graphql"
	case strings.HasPrefix(path, "search/"):
		return path
	}
	return coreResource
}

// admit returns a fault if the bucket's rate limit is used up.
func (l *limits) admit(b bucket) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if wait := time.Until(l.pauses[b]); wait > 0 {
		return fault.Limited(max(wait, time.Second), "GitHub's rate limit is used up until %s",
			l.pauses[b].UTC().Format("15:04:05 MST"))
	}
	return nil
}

// observe records what a response says about the bucket's rate limit.
func (l *limits) observe(b bucket, resp *http.Response) {
	if b.quota == "" || resp.StatusCode == http.StatusUnauthorized {
		return // GitHub counts a 401 against the IP address, not the account.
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

// announcedWait returns how long a response's headers say to wait. It reads them itself, because go-github does not
// treat a 429 as a rate limit.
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

// limitWait reports whether the error is a rate limit, and how long to wait.
func (r *apiError) limitWait() (wait time.Duration, limited bool) {
	if wait, limited := announcedWait(r.status, r.header); limited {
		return max(wait, time.Second), true
	}
	if !r.limitedUntil.IsZero() {
		return max(time.Until(r.limitedUntil), time.Second), true
	}
	return 0, false
}

var limitMessage = lazyregexp.New(`(?i)rate limit|abuse detection`)

// announceSecondaryLimit adds a Retry-After header to a rate limit's response that gives no time. With a 403, only the
// message tells such a response from a refusal.
func announceSecondaryLimit(resp *http.Response) {
	_, announced := announcedWait(resp.StatusCode, resp.Header)
	limited := resp.StatusCode == http.StatusTooManyRequests
	if resp.StatusCode == http.StatusForbidden {
		message, _ := io.ReadAll(io.LimitReader(resp.Body, largestCached)) // A broken body counts for what arrived.
		_ = resp.Body.Close()
		resp.Body = io.NopCloser(bytes.NewReader(message))
		limited = limitMessage.Match(message)
	}
	if limited && !announced {
		resp.Header.Set("Retry-After", strconv.Itoa(int(defaultLimitWait.Seconds())))
	}
}
