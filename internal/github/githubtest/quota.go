package githubtest

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// defaultRateLimit is far above GitHub's, since a test polls far more often.
const defaultRateLimit = 1_000_000

// allowance is one caller's use of one rate limit in the current hour.
type allowance struct {
	used  int
	reset time.Time
}

// SetRateLimit gives each user and installation n requests an hour, and starts a new hour.
// Zero turns limits and their headers off, as on most Enterprise Servers.
func (s *Server) SetRateLimit(n int) {
	s.mu.Lock()
	defer s.unlock()
	s.rateLimit = n
	clear(s.allowances)
}

// QuotaSpent counts the API requests so far that cost quota. A 304 costs none, nor does a request through Repo.Call.
func (s *Server) QuotaSpent() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.quotaSpent
}

// spender names the account whose limits a request counts against.
func (c *call) spender() string {
	switch {
	case c.token != nil:
		return fmt.Sprint("installation ", c.token.from.id)
	case c.app != nil:
		return fmt.Sprint("app ", c.app.ID)
	}
	return cmp.Or(c.user.Login, "anonymous")
}

func (c *call) allowance() (a *allowance, resource string) {
	resource = "core"
	if c.URL.Path == graphQLPath {
		resource = "graphql"
	} else if strings.HasPrefix(c.URL.Path, apiPrefix+"/search/") {
		resource = "search"
	}
	key := c.spender() + " " + resource
	a = c.server.allowances[key]
	if a == nil || time.Now().After(a.reset) {
		a = &allowance{reset: time.Now().Add(time.Hour)}
		c.server.allowances[key] = a
	}
	return a, resource
}

// metered handles a request if the caller's rate limit allows it. A 304 does not count against the limit.
func (c *call) metered() reply {
	if c.overSecondaryLimit() { // GitHub does not always say how long to wait.
		return refuse(http.StatusForbidden, usualMessages[http.StatusTooManyRequests])
	}
	a, resource := c.allowance()
	limit := c.server.rateLimit
	answer := refuse(http.StatusForbidden, "API rate limit exceeded")
	if limit == 0 || a.used < limit {
		answer = c.conditional(c.route())
		if answer.status != http.StatusNotModified {
			a.used++
			c.server.quotaSpent++
		}
	}
	if limit > 0 {
		c.header.Set("X-RateLimit-Resource", resource)
		headers := map[string]int{
			"Limit":     limit,
			"Used":      a.used,
			"Remaining": limit - a.used,
			"Reset":     int(a.reset.Unix()),
		}
		for name, value := range headers {
			c.header.Set("X-RateLimit-"+name, strconv.Itoa(value))
		}
	}
	return answer
}

// conditional sets the ETag, and turns the reply into a 304 if the request has that ETag. As on GitHub, the ETag
// depends on the body and the token but not on the Link header, and a 304 has no Link header.
func (c *call) conditional(answer reply) reply {
	if c.Method != http.MethodGet || answer.status != http.StatusOK {
		return answer
	}
	tagged := []any{answer.body, c.Header.Get("Authorization")}
	if c.server.pageLimit < largestPage {
		// With SetPageLimit, a client cannot tell that a page is full, so a new next page must change the ETag.
		tagged = append(tagged, c.header.Get("Link"))
	}
	encoded, _ := json.Marshal(tagged) // A reply always encodes.
	tag := fmt.Sprintf(`W/"%x"`, sha256.Sum256(encoded))
	c.header.Set("ETag", tag)
	if c.Header.Get("If-None-Match") != tag {
		return answer
	}
	c.header.Del("Link")
	return reply{status: http.StatusNotModified}
}
