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
	normal := strings.TrimSuffix(path.Clean("/"+normalizeEscapes(escaped)), "/")
	if mayTraverse(normal) {
		return "", errors.New("servers disagree on what this path means; " +
			"write it without dot segments or control characters")
	}
	return normal, nil
}

// normalizeEscapes escapes each path segment in one standard way. An encoded slash stays encoded.
func normalizeEscapes(escaped string) string {
	segments := strings.Split(escaped, "/")
	for i, segment := range segments {
		if plain, err := url.PathUnescape(segment); err == nil {
			segments[i] = url.PathEscape(plain)
		}
	}
	return strings.Join(segments, "/")
}

// pathWithin reports whether the path is root or is below root, however a server interprets it.
func pathWithin(escaped, root string) bool {
	return root == "" || strings.HasPrefix(normalizeEscapes(escaped)+"/", root+"/") && !mayTraverse(escaped)
}

var decodeAgain = strings.NewReplacer("%25", "%", "%2e", ".", "%2f", "/", "%5c", "/", "%3b", ";", `\`, "/")

// mayTraverse reports whether any server could find a ".." segment in the path. The most lenient servers decode
// repeatedly, treat a backslash as a slash, or drop what follows a semicolon.
func mayTraverse(escaped string) bool {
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
