package repoconfig

import (
	"net/url"
	"regexp"
	"strings"
)

// maxURLContext bounds the work for each reference in a hostile file.
const maxURLContext = 4096

var (
	inQueryValue = regexp.MustCompile(`[?&][^&]*=[^&]*$`)
	inPassword   = regexp.MustCompile(`^\w+://[^/?]*:[^/?]*$`)
	beforeHost   = regexp.MustCompile(`^[^/?]*@`)
)

// encodeInURL percent-encodes a value for its part of an address. One that stands for the address's start, or for a
// whole query, has a structure of its own and stays as it is.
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
