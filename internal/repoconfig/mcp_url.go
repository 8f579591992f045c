package repoconfig

import (
	"net/url"
	"strings"

	"github.com/handoff/handoff/internal/lazyregexp"
)

// maxURLContext limits how much text around a reference is examined, so that a hostile file cannot cause quadratic
// work.
const maxURLContext = 4096

var (
	inQueryValue = lazyregexp.New(`[?&][^&]*=[^&]*$`)
	inPassword   = lazyregexp.New(`^\w+://[^/?]*:[^/?]*$`)
	beforeHost   = lazyregexp.New(`^[^/?]*@`)
)

// encodeInURL percent-encodes a value to suit the part of the URL where the reference is. A value that supplies the
// start of the URL, or a whole query, contains URL syntax of its own and is not encoded.
func (r reference) encodeInURL(value string) string {
	before := mcpReference.ReplaceAllString(r.before[max(0, len(r.before)-maxURLContext):], "")
	after := r.after[:min(len(r.after), maxURLContext)]
	switch {
	case inQueryValue.MatchString(before), inPassword.MatchString(before) && beforeHost.MatchString(after):
		return strings.ReplaceAll(url.QueryEscape(value), "+", "%20")
	case !strings.Contains(before, "?") && strings.Contains(strings.Replace(before, "://", "", 1), "/"):
		return (&url.URL{Path: value}).EscapedPath()
	}
	return value
}
