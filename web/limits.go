package web

import (
	"errors"
	"fmt"
	"math"
	"net/http"
	"net/netip"
	"strconv"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/internal/github"
	"github.com/handoff/handoff/internal/metrics"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/web/internal/httpx"
)

const (
	// A webhook must be read whole before its signature can be checked, so only a few large ones are read at a time.
	largeDeliveryBytes = 1 << 20
	maxLargeDeliveries = 8

	streamRetry = 10 * time.Second
)

// Limits bound what one client may ask of one node. Zero is no limit.
type Limits struct {
	// PerPerson and PerAddress are requests a minute, with a credential and without one.
	PerPerson, PerAddress int
	// Streams is how many live streams one person may have open.
	Streams int
	// Proxies are the networks whose X-Forwarded-For header is trusted.
	Proxies []netip.Prefix
}

// DefaultLimits trust a proxy on this machine or on a private network. Otherwise all of the proxy's clients would share
// one rate limit.
func DefaultLimits() Limits {
	private := []string{"127.0.0.0/8", "10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "::1/128", "fc00::/7"}
	proxies := httpx.ListOf(private, netip.MustParsePrefix)
	return Limits{PerPerson: 6000, PerAddress: 1200, Streams: 100, Proxies: proxies}
}

type limiter struct {
	people          rateLimit[int64]
	addresses       rateLimit[netip.Prefix]
	streams         concurrencyLimit[int64]
	largeDeliveries concurrencyLimit[struct{}]
}

func (l *limiter) configure(router *gin.Engine, limits Limits) {
	l.people.perMinute = limits.PerPerson
	l.addresses.perMinute = limits.PerAddress
	l.streams.limit = limits.Streams
	l.largeDeliveries.limit = maxLargeDeliveries
	router.RemoteIPHeaders = []string{"X-Forwarded-For"}
	// This cannot fail, because the prefixes have been parsed.
	_ = router.SetTrustedProxies(httpx.ListOf(limits.Proxies, netip.Prefix.String))
}

func tooMany(c *gin.Context, wait time.Duration, what string) error {
	seconds := int(math.Ceil(wait.Seconds()))
	c.Header("Retry-After", strconv.Itoa(seconds))
	return httpx.NewProblem(http.StatusTooManyRequests, fmt.Sprintf("%s Try again in %d s.", what, seconds))
}

// limitRate limits a signed-in person by account and not by address, so a flood from the same address cannot lock them
// out.
func (s *server) limitRate(c *gin.Context) error {
	v := httpx.VisitorOf(c)
	if !v.SignedIn() {
		return s.limitAddress(c)
	}
	if wait := s.limiter.people.take(v.ID, time.Now()); wait > 0 && !v.Operator {
		return tooMany(c, wait,
			fmt.Sprintf("You have made more than %d requests a minute.", s.limiter.people.perMinute))
	}
	return nil
}

// limitAddress limits anonymous requests by address. A valid sign-in link always passes.
func (s *server) limitAddress(c *gin.Context) error {
	wait := s.limiter.addresses.take(networkOf(c.ClientIP()), time.Now())
	if wait == 0 || s.hasSignInLink(c) {
		return nil
	}
	return tooMany(c, wait, fmt.Sprintf("Your address has made more than %d requests a minute without signing in.",
		s.limiter.addresses.perMinute))
}

func (s *server) hasSignInLink(c *gin.Context) bool {
	if c.FullPath() != "/login" || c.Query("token") == "" {
		return false
	}
	_, err := s.store.TokenUser(c.Request.Context(), store.SignInLink, c.Query("token"))
	return err == nil
}

// networkOf returns the network that counts as one client: an IPv4 address, or the /64 that an IPv6 host is given.
func networkOf(client string) netip.Prefix {
	address, _ := netip.ParseAddr(client)
	address = address.Unmap()
	network, _ := address.Prefix(min(address.BitLen(), 64))
	return network
}

// admitStream counts a stream against the visitor's limit until release is called.
func (s *server) admitStream(c *gin.Context) (release func(), err error) {
	v := httpx.VisitorOf(c)
	if !v.Operator && !s.limiter.streams.acquire(v.ID) {
		return nil, tooMany(c, streamRetry,
			fmt.Sprintf("You have %d live streams open, which is the limit. Close some.", s.limiter.streams.limit))
	}
	metrics.Streams(1)
	return func() {
		metrics.Streams(-1)
		if !v.Operator {
			s.limiter.streams.release(v.ID)
		}
	}, nil
}

// limitWebhooks limits large webhooks by how many are being read, and badly signed ones by address. Small ones are
// always read, so that forged webhooks cannot crowd out real ones.
func (s *server) limitWebhooks(receive httpx.Handler) httpx.Handler {
	return func(c *gin.Context) error {
		if size := c.Request.ContentLength; size < 0 || size > largeDeliveryBytes {
			if !s.limiter.largeDeliveries.acquire(struct{}{}) {
				return tooMany(c, time.Second, "Too many large deliveries are being read.")
			}
			defer s.limiter.largeDeliveries.release(struct{}{})
		}
		err := receive(c)
		if errors.Is(err, github.ErrBadSignature) || errors.Is(err, github.ErrNoSecret) {
			if refusal := s.limitAddress(c); refusal != nil {
				return refusal
			}
		}
		return err
	}
}
