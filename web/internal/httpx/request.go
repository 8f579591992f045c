package httpx

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/internal/untrusted"
)

const (
	// MaxBodyBytes is the limit for a request that cannot have attachments.
	MaxBodyBytes = 4 << 20
	// BodyTimeout is how long a client may take to send a request's body.
	BodyTimeout = time.Minute
)

// ContentSecurityPolicy lets a page load only from this site, and forbids inline scripts.
const ContentSecurityPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; " +
	"connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

// MetricsPath is where Prometheus scrapes.
const MetricsPath = "/metrics"

// RouteOf returns the method and the route's pattern, such as "GET /tasks/:id". It has no text from the client, so it
// is safe as a metric's label.
func RouteOf(c *gin.Context) string {
	if c.FullPath() == "" {
		return "unknown"
	}
	return c.Request.Method + " " + c.FullPath()
}

// Handler serves a route or acts as middleware. An error ends the request.
type Handler func(*gin.Context) error

// IsAPI reports whether a request is for the API or the metrics, which take bearer tokens and answer errors as JSON.
func IsAPI(c *gin.Context) bool {
	return strings.HasPrefix(c.Request.URL.Path, "/api/") || c.Request.URL.Path == MetricsPath
}

// LogAttributes returns the attributes with which to log a failed request.
func LogAttributes(c *gin.Context) []any {
	if strings.Contains(c.FullPath(), "/tasks/:id") {
		return []any{"route", RouteOf(c), "task", untrusted.Clip(c.Param("id"), 60)}
	}
	return []any{"route", RouteOf(c)}
}

// Redirect ends a request with "303 See Other".
func Redirect(c *gin.Context, path string) {
	c.Redirect(http.StatusSeeOther, path)
	c.Abort()
}

// WantsStream reports whether the client asked for server-sent events.
func WantsStream(c *gin.Context) bool {
	return strings.Contains(c.GetHeader("Accept"), "text/event-stream")
}

// WholeNumber parses a number from a query or a header. Empty text is 0.
func WholeNumber(name, text string) (int64, error) {
	if text == "" {
		return 0, nil
	}
	n, err := strconv.ParseUint(text, 10, 31)
	if err != nil {
		return 0, NewProblem(http.StatusBadRequest, fmt.Sprintf("“%s” must be a whole number from 0.", name))
	}
	return int64(n), nil
}
