package mcp

import (
	"bytes"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/handoff/handoff/internal/lazyregexp"
	"github.com/handoff/handoff/internal/untrusted"
)

const (
	maxReasonBytes = 2000
	keptStderr     = 16 << 10
	shownStderr    = 2000
	shortestSecret = 6 // Masking "1" or "true" would only garble a message.
)

// beyondOrigin matches a URL and captures its scheme and host. The user, path and query are dropped,
// because each can hold a key.
var beyondOrigin = lazyregexp.New(`(?i)(https?://)(?:[^\s"/@]*@)?([^\s"/?#]*)[^\s"]*`)

// explain describes a failure for the log and the model, with credentials masked and the end of the
// server's stderr added.
func (c *connection) explain(reason error) string {
	text := c.clean(reason.Error())
	if c.spec.isRemote() {
		text = beyondOrigin.ReplaceAllString(text, "$1$2")
		for _, secret := range c.credentials() {
			text = strings.ReplaceAll(text, secret, "***")
		}
	}
	text = untrusted.Clip(text, maxReasonBytes)
	if stderr := strings.TrimSpace(c.clean(c.stderr.String())); stderr != "" {
		text += "\nIts stderr ends with:\n" + strings.ToValidUTF8(stderr[max(0, len(stderr)-shownStderr):], "")
	}
	return text
}

// credentials returns the values in the configured headers and URL query, longest first. A remote server
// might echo them in an error.
func (c *connection) credentials() []string {
	var values []string
	for _, value := range c.spec.Config.Headers {
		value = strings.TrimSpace(value)
		_, token, _ := strings.Cut(value, " ")
		values = append(values, value, token)
	}
	if endpoint, err := url.Parse(c.spec.Config.URL); err == nil {
		values = append(values, endpoint.RawQuery)
		for _, list := range endpoint.Query() {
			values = append(values, list...)
		}
	}
	slices.SortFunc(values, func(a, b string) int { return len(b) - len(a) })
	return slices.DeleteFunc(values, func(value string) bool { return len(value) < shortestSecret })
}

// tail keeps the end of a stream. It keeps more than is shown, so that secrets are masked before the text
// is cut to length.
type tail struct {
	mu   sync.Mutex
	kept bytes.Buffer
}

func (t *tail) Write(data []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.kept.Write(data[max(0, len(data)-keptStderr):])
	t.kept.Next(max(0, t.kept.Len()-keptStderr))
	return len(data), nil
}

func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.kept.String()
}
