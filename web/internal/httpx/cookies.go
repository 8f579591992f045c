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
	// ReturnCookie holds the page that was asked for, since a sign-in link cannot know it.
	ReturnCookie = "return"
	ReturnLife   = time.Hour
)

// fullName keeps the demo from signing anyone out of a real server on the same host: cookies ignore ports.
func (cookies *Cookies) fullName(name string) string {
	if cookies.Demo {
		return "handoff_demo_" + name
	}
	return "handoff_" + name
}

func (cookies *Cookies) Get(c *gin.Context, name string) string {
	value, _ := c.Cookie(cookies.fullName(name))
	return value
}

func (cookies *Cookies) Set(c *gin.Context, name, value string, life time.Duration) {
	secure := c.Request.TLS != nil || strings.HasPrefix(cookies.Settings.Env.PublicURL, "https://")
	c.SetSameSite(http.SameSiteLaxMode)
	c.SetCookie(cookies.fullName(name), value, int(life.Seconds()), "/", "", secure, true)
}
