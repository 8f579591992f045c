package firewall

import (
	"errors"
	"net/url"
	"path"
	"strings"
	"unicode"
	"unicode/utf8"
)

func normalPath(escaped string) (string, error) {
	normal := strings.TrimSuffix(path.Clean("/"+escapeAlike(escaped)), "/")
	if mayClimb(normal) {
		return "", errors.New(
			"servers disagree on what this path means; write it without dot segments or control characters",
		)
	}
	return normal, nil
}

// escapeAlike gives each segment one spelling. An encoded slash stays inside its segment.
func escapeAlike(escaped string) string {
	segments := strings.Split(escaped, "/")
	for i, segment := range segments {
		if plain, err := url.PathUnescape(segment); err == nil {
			segments[i] = url.PathEscape(plain)
		}
	}
	return strings.Join(segments, "/")
}

// pathWithin is true if every server would take the path to be root or below it.
func pathWithin(escaped, root string) bool {
	return root == "" || strings.HasPrefix(escapeAlike(escaped)+"/", root+"/") && !mayClimb(escaped)
}

var decodeAgain = strings.NewReplacer("%25", "%", "%2e", ".", "%2f", "/", "%5c", "/", "%3b", ";", `\`, "/")

// mayClimb looks for "..", as the most lenient server would: one that decodes repeatedly, takes a backslash
// for a slash, or drops what follows a semicolon.
func mayClimb(escaped string) bool {
	const maxDecodings = 4
	plain, err := url.PathUnescape(escaped)
	if err != nil || !utf8.ValidString(plain) || strings.ContainsFunc(plain, unicode.IsControl) {
		return true
	}
	plain = strings.ToLower(plain)
	for range maxDecodings {
		plain = decodeAgain.Replace(plain)
	}
	if decodeAgain.Replace(plain) != plain {
		return true
	}
	for segment := range strings.SplitSeq(plain, "/") {
		if name, _, _ := strings.Cut(segment, ";"); strings.TrimSpace(name) == ".." {
			return true
		}
	}
	return false
}
