package web

import (
	"fmt"
	"net/http"
	"runtime/debug"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/web/internal/httpx"
)

func (s *server) refuseWith(status int, message string) gin.HandlerFunc {
	return func(c *gin.Context) { s.fail(c, httpx.NewProblem(status, message)) }
}

// leaveFormAddress sends a browser that opens the address of a form's action, as from its history, to the form's page.
func leaveFormAddress(c *gin.Context) {
	path := c.Request.URL.Path
	// Someone who opens /logout must not think that it has worked.
	isForm := !httpx.IsAPI(c) && !strings.HasPrefix(path, "/webhooks/") && path != "/logout"
	if c.Request.Method == http.MethodGet && isForm {
		httpx.Redirect(c, httpx.ParentPage(c))
	}
}

func (s *server) recovered(c *gin.Context, cause any) {
	s.fail(c, fmt.Errorf("panic: %v\n%s", cause, debug.Stack()))
}

// fail ends a request with an error: as JSON for the API and the webhook, and otherwise as a page.
func (s *server) fail(c *gin.Context, err error) {
	c.Abort()
	p := httpx.ProblemOf(err, httpx.LogAttributes(c)...)
	if c.Writer.Written() {
		return
	}
	c.Header("Content-Type", "") // A stream that fails before its first event has already set this header.
	path := c.Request.URL.Path
	switch {
	case httpx.IsAPI(c) || strings.HasPrefix(path, "/webhooks/"):
		c.JSON(p.Status, p)
	// Plain text, because a page's banners would cost a database query.
	case p.Status == http.StatusTooManyRequests, p.Status == http.StatusRequestURITooLong:
		c.String(p.Status, p.Message)
	case s.html.ErrorPage(c, p) != nil:
		c.String(p.Status, p.Message)
	}
}
