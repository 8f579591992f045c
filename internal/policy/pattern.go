package policy

import (
	"errors"
	"strings"
)

// pattern is a parsed serverUrl. Each part of a URL is matched separately, so a * never spans two parts.
type pattern struct {
	address
	// hasPath is false for a bare origin. In an allow list that matches only the root path. In a deny list it matches
	// the whole host.
	hasPath bool
	shown   string
}

func parsePattern(text string) (*pattern, error) {
	a, err := parseAddress(text)
	switch {
	case err != nil:
		return nil, err
	case a.userInfo:
		return nil, errors.New("holds a user name or password")
	case a.ambiguous():
		return nil, errors.New(`has "..", an encoded slash or another ambiguous part in its path`)
	}
	p := &pattern{address: a, hasPath: a.path != "/", shown: a.String()}
	if a.query != "" {
		p.shown += "?…"
	}
	return p, nil
}

// allows reports whether a URL certainly matches. A URL with user info or an ambiguous path never does, and one with a
// query does only if the pattern has a query that matches.
func (p *pattern) allows(rawURL string) bool {
	a, err := parseAddress(rawURL)
	return err == nil && !a.userInfo && !a.ambiguous() &&
		glob(p.scheme, a.scheme) && glob(p.host, a.host) && glob(p.port, a.port) &&
		glob(p.decodedPath(), a.decodedPath()) && glob(p.query, a.query)
}

// denies reports whether a URL could match. It ignores user info and queries, and ignores the port unless the pattern
// has one. A URL that cannot be read with certainty matches.
func (p *pattern) denies(rawURL string) bool {
	a, err := parseAddress(rawURL)
	if err != nil {
		return true
	}
	samePort := !p.hasPort || glob(p.port, a.port) || (a.port == "" && p.port == defaultPorts[a.scheme])
	if !glob(p.scheme, a.scheme) || !glob(p.host, a.host) || !samePort {
		return false
	}
	loose := p.loosePath()
	return !p.hasPath || a.ambiguous() || glob(p.decodedPath(), a.decodedPath()) ||
		glob(loose, a.loosePath()) || glob(loose, a.loosePath()+"/")
}

// glob matches text against a pattern in which * stands for any characters.
func glob(pattern, text string) bool {
	parts := strings.Split(pattern, "*")
	if len(parts) == 1 {
		return pattern == text
	}
	text, found := strings.CutPrefix(text, parts[0])
	for _, part := range parts[1 : len(parts)-1] {
		if found {
			_, text, found = strings.Cut(text, part)
		}
	}
	return found && strings.HasSuffix(text, parts[len(parts)-1])
}
