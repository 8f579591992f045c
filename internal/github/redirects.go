package github

import (
	"errors"
	"net/http"
	"strings"
)

// maxRedirects is the limit that net/http has by default.
const maxRedirects = 10

// noteRedirect remembers a repository whose name GitHub has answered with a redirect to an ID.
func (c *Client) noteRedirect(next *http.Request, earlier []*http.Request) error {
	if len(earlier) >= maxRedirects {
		return errors.New("GitHub redirected too many times")
	}
	rest, byName := strings.CutPrefix(earlier[0].URL.Path, c.root.Path+"repos/")
	parts := strings.Split(strings.ToLower(rest), "/")
	if byName && len(parts) >= 2 && strings.HasPrefix(next.URL.Path, c.root.Path+"repositories/") {
		c.redirected.Store(parts[0]+"/"+parts[1], true)
	}
	return nil
}

// Redirected returns the names that GitHub has redirected from since Repository last read them, in lower case. Those
// repositories may have been renamed.
func (c *Client) Redirected() (names []string) {
	for name := range c.redirected.Range {
		names = append(names, name.(string))
	}
	return names
}
