package firewall

import (
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"strings"
)

// Rule matches destinations. Make one with ParseRule. The zero Rule matches nothing.
type Rule struct {
	// scheme is set in a URL rule, which covers one host and port.
	scheme string
	host   string
	// port is 0 if the rule matches any port.
	port           int
	subdomainsOnly bool
	// path is escaped and has no trailing slash, so it is empty for a whole host.
	path string
}

// ParseRule reads a domain, *.domain, an IP address, any of them with a port, or an http or https URL.
func ParseRule(text string) (Rule, error) {
	text = strings.TrimSpace(strings.TrimPrefix(strings.TrimSpace(text), "\ufeff"))
	if text == "" {
		return Rule{}, errors.New("a firewall rule is empty: give a domain such as example.com, or a URL")
	}
	parse := parseHostRule
	if strings.Contains(text, "://") {
		parse = parseURLRule
	}
	rule, err := parse(text)
	if err != nil {
		return Rule{}, fmt.Errorf("firewall rule %q: %w", text, err)
	}
	return rule, nil
}

func parseHostRule(text string) (Rule, error) {
	if _, err := netip.ParsePrefix(text); err == nil {
		return Rule{}, errors.New("address ranges are not supported; list each address")
	}
	if strings.Contains(text, "/") {
		return Rule{}, errors.New("a rule with a path starts with https:// or http://")
	}
	authority, wildcard := strings.CutPrefix(text, "*.")
	host, port, err := splitAuthority(authority)
	if err != nil {
		return Rule{}, err
	}
	if wildcard && isAddress(host) {
		return Rule{}, errors.New("an IP address has no subdomains")
	}
	return Rule{host: host, port: port, subdomainsOnly: wildcard}, nil
}

func parseURLRule(text string) (Rule, error) {
	address, err := url.Parse(text)
	switch {
	case err != nil:
		return Rule{}, errors.Unwrap(err)
	case address.User != nil:
		return Rule{}, errors.New("leave out the user name and password")
	case strings.ContainsAny(text, "?#"):
		return Rule{}, errors.New("leave out the query and the fragment")
	case strings.Contains(text, "*"):
		return Rule{}, errors.New("a URL takes no *; it already covers every path below its own")
	}
	to, err := parseOrigin(address.Scheme, address.Host)
	if err != nil {
		return Rule{}, err
	}
	path, err := normalPath(address.EscapedPath())
	return Rule{scheme: to.scheme, host: to.host, port: to.port, path: path}, err
}

// String returns the rule's normal form, which ParseRule parses to the same rule.
func (r Rule) String() string {
	switch {
	case r.scheme != "":
		return origin{r.scheme, r.host, r.port}.String() + r.path + "/"
	case r.subdomainsOnly:
		return "*." + joinAuthority(r.host, r.port)
	}
	return joinAuthority(r.host, r.port)
}

func (r Rule) covers(to origin, escapedPath string) bool {
	return r.coversOrigin(to) && pathWithin(escapedPath, r.path)
}

func (r Rule) coversOrigin(to origin) bool {
	switch {
	case r.host == "" || r.port != 0 && r.port != to.port:
		return false
	case r.scheme != "":
		return r.scheme == to.scheme && r.host == to.host
	case r.host == to.host:
		return !r.subdomainsOnly
	}
	return strings.HasSuffix(to.host, "."+r.host)
}
