package firewall

import (
	"context"
	"net/netip"
	"slices"
)

// privateBlock returns the verdict for a private address that no admin's rule covers. It suggests no rule for a
// link-local address, where clouds hand out the machine's credentials.
func privateBlock(to origin) verdict {
	blocked := verdict{reason: privateAddressError{to.host}.Error()}
	if address, err := netip.ParseAddr(to.host); err != nil || !address.Unmap().IsLinkLocalUnicast() {
		blocked.privateRule = ruleFor(to, "")
	}
	return blocked
}

// Includes reports whether a rule allows all that a suggested rule would.
func Includes(rule, suggested string) bool {
	wide, err := ParseRule(rule)
	if err != nil {
		return false
	}
	narrow, err := ParseRule(suggested)
	return err == nil && wide.covers(narrow.origin(), narrow.path+"/")
}

// NeedsAdmin reports whether a suggested rule would help only as an instance admin's, because its host looks private
// from here. It resolves a name that a sandbox chose, which could carry data out, so call it only once a person wants
// to allow that name.
func NeedsAdmin(ctx context.Context, resolver Resolver, githubURL, suggested string) bool {
	rule, err := ParseRule(suggested)
	if err != nil || slices.Contains(githubOrigins(githubURL), rule.origin()) {
		return false
	}
	return guard{resolver: resolver}.looksPrivate(ctx, rule.host)
}

// origin returns the scheme, host and port of a URL rule.
func (r Rule) origin() origin { return origin{scheme: r.scheme, host: r.host, port: r.port} }
