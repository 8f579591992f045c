package policy

import (
	"errors"
	"net/netip"
	"net/url"
	"path"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/idna"
)

// address is a normalised URL or URL pattern. It is parsed here because net/url refuses wildcards and escapes in a
// host.
type address struct {
	scheme, host, path, query string
	// port is empty for the scheme's default.
	port              string
	hasPort, userInfo bool
}

var defaultPorts = map[string]string{"http": "80", "https": "443"}

func parseAddress(text string) (a address, err error) {
	text, _, _ = strings.Cut(text, "#")
	if strings.ContainsFunc(text, func(r rune) bool { return r <= ' ' || r == 0x7f }) {
		return a, errors.New("holds a space or a control character")
	}
	scheme, rest, found := strings.Cut(text, "://")
	a.scheme = strings.ToLower(scheme)
	if !found || (defaultPorts[a.scheme] == "" && a.scheme != "*") {
		return a, errors.New("does not start with https:// or http://")
	}
	rest, a.query, _ = strings.Cut(rest, "?")
	authority, rest, _ := strings.Cut(rest, "/")
	a.path = "/" + rest
	if strings.Contains(authority, `\`) {
		return a, errors.New("has a backslash in its host")
	}
	if at := strings.LastIndexByte(authority, '@'); at >= 0 {
		a.userInfo = true
		authority = authority[at+1:]
	}
	if colon := strings.LastIndexByte(authority, ':'); colon > strings.LastIndexByte(authority, ']') {
		a.port, err = normalPort(a.scheme, authority[colon+1:])
		if err != nil {
			return a, err
		}
		a.hasPort = authority[colon+1:] != ""
		authority = authority[:colon]
	}
	if _, err := url.PathUnescape(a.path); err != nil {
		return a, errors.New("has a broken percent-escape in its path")
	}
	a.host, err = normalHost(authority)
	return a, err
}

func normalPort(scheme, port string) (string, error) {
	if port == "" || port == "*" {
		return port, nil
	}
	number, err := strconv.ParseUint(port, 10, 16)
	if err != nil {
		return "", errors.New("has a port that is not a number up to 65535")
	}
	port = strconv.FormatUint(number, 10)
	if port == defaultPorts[scheme] {
		return "", nil
	}
	return port, nil
}

func normalHost(host string) (string, error) {
	invalid := errors.New("has no valid host")
	host, err := url.PathUnescape(host)
	if err != nil || !utf8.ValidString(host) {
		return "", invalid
	}
	if strings.HasPrefix(host, "[") && strings.HasSuffix(host, "]") {
		ip, err := netip.ParseAddr(host[1 : len(host)-1])
		switch {
		case err != nil:
			return "", invalid
		case ip.Unmap().Is4():
			return ip.Unmap().String(), nil
		}
		return "[" + ip.WithZone("").String() + "]", nil
	}
	host, err = idna.New(idna.MapForLookup(), idna.StrictDomainName(false), idna.CheckHyphens(false)).ToASCII(host)
	host = strings.TrimSuffix(host, ".")
	if err != nil || strings.Contains("."+host+".", "..") ||
		strings.ContainsFunc(host, func(r rune) bool { return !alphanumeric(r) && !strings.ContainsRune("-._*", r) }) {
		return "", invalid
	}
	if _, err := netip.ParseAddr(host); err != nil && numeric(host) {
		return "", errors.New("writes an IP address in a form other than four decimal numbers")
	}
	return host, nil
}

// numeric reports whether a resolver could read host as an IP address, as it does with 0x7f.1.
func numeric(host string) bool {
	last := host[strings.LastIndexByte(host, '.')+1:]
	return !strings.Contains(host, "*") && (strings.Trim(last, "0123456789") == "" || strings.HasPrefix(last, "0x"))
}

func (a address) decodedPath() string {
	decoded, _ := url.PathUnescape(a.path) // parseAddress has checked it.
	return decoded
}

// ambiguous reports whether servers and proxies could disagree on which resource the path names.
func (a address) ambiguous() bool {
	decoded := a.decodedPath()
	if strings.Count(decoded, "/") != strings.Count(a.path, "/") ||
		strings.ContainsFunc(decoded, func(r rune) bool { return r < ' ' || strings.ContainsRune(`\%;?#`, r) }) {
		return true
	}
	return strings.Contains(decoded+"/", "/../") || strings.Contains(decoded+"/", "/./")
}

// loosePath returns the path as the most lenient server would read it: ignoring case and repeated slashes.
func (a address) loosePath() string { return strings.ToLower(path.Clean(a.decodedPath())) }

// String leaves out the user info and the query, which can hold secrets.
func (a address) String() string {
	if a.hasPort && a.port == "" {
		a.port = defaultPorts[a.scheme]
	}
	return a.scheme + "://" + strings.TrimSuffix(a.host+":"+a.port, ":") + a.path
}
