package httpx

import (
	"net/http"
	"strings"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/internal/settings"
)

// Cookies reads and sets the site's cookies.
type Cookies struct {
	Settings *settings.Settings
	Demo     bool
}

const (
	// SessionCookie holds the token of a browser's session.
	SessionCookie = "session"
	// ReturnCookie holds the page to return to after signing in, because a sign-in link cannot know it.
	ReturnCookie = "return"
	// ReturnLife is how long a person has to sign in and still be returned to that page.
	ReturnLife = time.Hour
)

// fullName gives the demo its own cookie names. Cookies ignore ports, so the demo would otherwise sign people out of a
// real server on the same host.
func (cookies *Cookies) fullName(name string) string {
	if cookies.Demo {
		return "handoff_demo_" + name
	}
	return "handoff_" + name
}

// Get returns a cookie's value, or "" if the request has none.
func (cookies *Cookies) Get(c *gin.Context, name string) string {
	value, _ := c.Cookie(cookies.fullName(name))
	return value
}

// Set sets a cookie that scripts cannot read. A negative life deletes it.
func (cookies *Cookies) Set(c *gin.Context, name, value string, life time.Duration) {
	secure := c.Request.TLS != nil || strings.HasPrefix(cookies.Settings.Env.PublicURL, "https://")
	c.SetSameSite(http.SameSiteLaxMode)
	c.SetCookie(cookies.fullName(name), value, int(life.Seconds()), "/", "", secure, true)
}
