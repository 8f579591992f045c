package firewall

import (
	"cmp"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/idna"

	"github.com/handoff/handoff/internal/lazyregexp"
)

// origin is where a request goes, in normal form.
type origin struct {
	scheme, host string
	port         int
}

var defaultPorts = map[string]int{"http": 80, "https": 443}

func parseOrigin(scheme, authority string) (origin, error) {
	if defaultPorts[scheme] == 0 {
		return origin{}, fmt.Errorf("the scheme is %q, and must be https or http", scheme)
	}
	host, port, err := splitAuthority(authority)
	return origin{scheme, host, cmp.Or(port, defaultPorts[scheme])}, err
}

func (o origin) hasDefaultPort() bool { return o.port == defaultPorts[o.scheme] }

func (o origin) authority() string {
	if o.hasDefaultPort() {
		return joinAuthority(o.host, 0)
	}
	return joinAuthority(o.host, o.port)
}

func (o origin) String() string { return o.scheme + "://" + o.authority() }

func joinAuthority(host string, port int) string {
	if strings.Contains(host, ":") {
		host = "[" + host + "]"
	}
	if port == 0 {
		return host
	}
	return host + ":" + strconv.Itoa(port)
}

// splitAuthority splits "host:port" and normalizes the host. The port is 0 if there is none.
func splitAuthority(authority string) (host string, port int, err error) {
	host, portText, err := net.SplitHostPort(authority)
	if err != nil {
		host, err = normalHost(authority)
		return host, 0, err
	}
	number, err := strconv.ParseUint(portText, 10, 16)
	if err != nil || number == 0 {
		return "", 0, fmt.Errorf("the port %.20q is not a number from 1 to 65535", portText)
	}
	host, err = normalHost(host)
	return host, int(number), err
}

var (
	domainNames = idna.New(idna.MapForLookup(), idna.StrictDomainName(false), idna.CheckHyphens(false), idna.BidiRule())
	domainName  = lazyregexp.New(`^[a-z0-9_-]{1,63}(\.[a-z0-9_-]{1,63})*$`)
	// Some resolvers read 2130706433 and 0x7f.1 as addresses.
	endsInNumber = lazyregexp.New(`(^|\.)([0-9]+|0x[0-9a-f]*)$`)
)

func normalHost(host string) (string, error) {
	if address, err := netip.ParseAddr(strings.Trim(host, "[]")); err == nil && address.Zone() == "" {
		return address.Unmap().String(), nil
	}
	name, err := domainNames.ToASCII(host)
	name = strings.TrimSuffix(name, ".")
	if err != nil || !utf8.ValidString(host) || len(name) > 253 || !domainName.MatchString(name) ||
		endsInNumber.MatchString(name) {
		return "", fmt.Errorf("%.100q is not a domain name or an IP address", host)
	}
	return name, nil
}

func isAddress(host string) bool {
	_, err := netip.ParseAddr(host)
	return err == nil
}
