package httpx

import (
	"net/http"
	"net/url"
	"path"
	"strings"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/internal/lazyregexp"
)

const (
	// OnceField holds a random key. A form that comes again with the same key and the same content is a repeat.
	OnceField = "once"
	// SeenField describes what the person saw when they filled the form in. So does any field whose name starts
	// with it.
	SeenField = "seen"

	// sentCookie, followed by a form's key, tells the page's script to forget its copy of that form's text.
	sentCookie     = "handoff_sent_"
	sentCookieLife = 10 * time.Minute
)

var onceKeyPattern = lazyregexp.New(`^\w{16,64}$`)

// OnceKey returns the key of the form that was sent, or "" if it has none.
func OnceKey(c *gin.Context) string {
	return onceKeyPattern.FindString(c.Request.PostForm.Get(OnceField))
}

type heldBackKey struct{}

// HoldBack records that the handler did not act on the form, although the status of its answer is no error.
func HoldBack(c *gin.Context) { c.Set(heldBackKey{}, true) }

// Acted reports whether the handler did what the form asked.
func Acted(c *gin.Context) bool {
	return c.Writer.Status() < http.StatusBadRequest && !c.GetBool(heldBackKey{})
}

// ConfirmSent tells the browser that the form was accepted.
func ConfirmSent(c *gin.Context) {
	http.SetCookie(c.Writer, &http.Cookie{
		Name:     sentCookie + OnceKey(c),
		Value:    "1",
		Path:     "/",
		MaxAge:   int(sentCookieLife.Seconds()),
		SameSite: http.SameSiteLaxMode,
	})
}

// PageOfForm returns the address of the page that a form was sent from, or "/" if the browser does not say.
func PageOfForm(c *gin.Context) string {
	from, err := url.Parse(c.Request.Referer())
	if err != nil {
		return "/"
	}
	query := from.Query()
	query.Del("saved") // It would announce an earlier success again.
	return (&url.URL{Path: onSite(from.Path), RawQuery: query.Encode()}).String()
}

// ParentPage returns the request's path without its last segment. A form's address is below that of its page.
func ParentPage(c *gin.Context) string {
	return (&url.URL{Path: onSite(path.Dir(c.Request.URL.Path))}).String()
}

// onSite keeps a browser from reading a path that starts with two slashes as another host.
func onSite(address string) string { return "/" + strings.TrimLeft(address, "/") }

// ReloadAddress returns the address for a browser to show with the answer to a form, so that reloading it sends
// nothing. It returns "" for any other request.
func (r *Routes) ReloadAddress(c *gin.Context) string {
	if c.Request.Method != http.MethodPost {
		return ""
	}
	if r.requirements[http.MethodGet+" "+c.FullPath()] == nil {
		return PageOfForm(c)
	}
	own := c.Request.URL.EscapedPath()
	if from := PageOfForm(c); strings.HasPrefix(from, own+"?") {
		return from
	}
	return own
}
