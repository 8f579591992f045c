package githubtest

import (
	"net/http"
	"time"
)

// GitHub's limits, as its documentation states them.
const (
	// PrimaryLimit is the requests an hour of a person, an App or the smallest installation.
	PrimaryLimit = 5000
	// PointsLimit is the points a minute that one caller may spend on one endpoint. A read costs 1, and a write 5.
	PointsLimit = 900
)

// Usage is what one caller has spent.
type Usage struct {
	// Counted is the requests that counted against the primary limit in the current hour.
	Counted int
	// PeakPoints is the most points that one endpoint got within a minute.
	PeakPoints int
}

// secondaryLimit holds the times at which each caller spent points on each endpoint, within the last minute.
type secondaryLimit struct {
	spent map[[2]string][]time.Time
	peaks map[string]int
}

// EnforceLimits applies PrimaryLimit and PointsLimit from now on.
func (s *Server) EnforceLimits() {
	s.SetRateLimit(PrimaryLimit)
	s.mu.Lock()
	defer s.unlock()
	s.secondary = &secondaryLimit{spent: map[[2]string][]time.Time{}, peaks: map[string]int{}}
}

// Usage returns what was spent since EnforceLimits, by caller: a login, "installation ID" or "app ID".
func (s *Server) Usage() map[string]Usage {
	s.mu.Lock()
	defer s.mu.Unlock()
	usage := map[string]Usage{}
	for caller, peak := range s.secondary.peaks {
		spent := Usage{PeakPoints: peak}
		if core := s.allowances[caller+" core"]; core != nil {
			spent.Counted = core.used
		}
		usage[caller] = spent
	}
	return usage
}

// overSecondaryLimit spends a request's points, even if it ends in a 304, and reports whether they were too many.
func (c *call) overSecondaryLimit() bool {
	limit := c.server.secondary
	if limit == nil {
		return false
	}
	route, _ := findRoute(c.Request)
	key := [2]string{c.spender(), route.method + " " + route.path}
	spent := filter(limit.spent[key], func(at time.Time) bool { return time.Since(at) < time.Minute })
	points := 5
	if c.Method == http.MethodGet {
		points = 1
	}
	for range points {
		spent = append(spent, time.Now())
	}
	limit.spent[key] = spent
	limit.peaks[c.spender()] = max(limit.peaks[c.spender()], len(spent))
	return len(spent) > PointsLimit
}
