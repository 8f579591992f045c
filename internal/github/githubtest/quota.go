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

// QuotaSpent counts the API requests so far that cost quota. Those answered 304 do not, nor do the helpers.
func (s *Server) QuotaSpent() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.quotaSpent
}

func (c *call) allowance() (a *allowance, resource string) {
	owner := cmp.Or(c.user.Login, "anonymous")
	if c.token != nil {
		owner = fmt.Sprint("installation ", c.token.from.id)
	} else if c.app != nil {
		owner = fmt.Sprint("app ", c.app.ID)
	}
	resource = "core"
	if c.URL.Path == graphQLPath {
		resource = "graphql"
	} else if strings.HasPrefix(c.URL.Path, apiPrefix+"/search/") {
		resource = "search"
	}
	key := owner + " " + resource
	a = c.server.allowances[key]
	if a == nil || time.Now().After(a.reset) {
		a = &allowance{reset: time.Now().Add(time.Hour)}
		c.server.allowances[key] = a
	}
	return a, resource
}

// metered answers within the caller's rate limit, and for free if the caller already has the answer.
func (c *call) metered() reply {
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
		for name, value := range map[string]int{"Limit": limit, "Used": a.used, "Remaining": limit - a.used, "Reset": int(a.reset.Unix())} {
			c.header.Set("X-RateLimit-"+name, strconv.Itoa(value))
		}
	}
	return answer
}

// conditional tags an answer by its body and its token. A page's links are no part of that, and a 304 has none.
func (c *call) conditional(answer reply) reply {
	if c.Method != http.MethodGet || answer.status != http.StatusOK {
		return answer
	}
	tagged := []any{answer.body, c.Header.Get("Authorization")}
	if c.server.pageLimit < largestPage {
		tagged = append(tagged, c.header.Get("Link")) // No client can tell that a shortened page is full.
	}
	encoded, _ := json.Marshal(tagged) // A reply holds nothing that JSON cannot.
	tag := fmt.Sprintf(`W/"%x"`, sha256.Sum256(encoded))
	c.header.Set("ETag", tag)
	if c.Header.Get("If-None-Match") != tag {
		return answer
	}
	c.header.Del("Link")
	return reply{status: http.StatusNotModified}
}
