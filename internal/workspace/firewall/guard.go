package firewall

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"time"
)

// Resolver is the part of net.Resolver that the firewall uses.
type Resolver interface {
	LookupNetIP(ctx context.Context, network, host string) ([]netip.Addr, error)
}

// Dialer is the part of net.Dialer that the firewall uses. It is given addresses, never names.
type Dialer interface {
	DialContext(ctx context.Context, network, address string) (net.Conn, error)
}

// specialRanges count as private. They are shared or reserved, belong to a cloud provider's infrastructure, or can
// embed a private IPv4 address in an IPv6 address.
var specialRanges = func() (ranges []netip.Prefix) {
	const ipv4 = "0.0.0.0/8 100.64.0.0/10 168.63.129.16/32 192.0.0.0/24 192.88.99.0/24 198.18.0.0/15 240.0.0.0/4"
	const ipv6 = "::/96 ::ffff:0:0:0/96 64:ff9b::/96 64:ff9b:1::/48 100::/64 2001::/32 2002::/16 fec0::/10"
	for text := range strings.FieldsSeq(ipv4 + " " + ipv6) {
		ranges = append(ranges, netip.MustParsePrefix(text))
	}
	return ranges
}()

func isPrivate(address netip.Addr) bool {
	address = address.Unmap().WithZone("")
	return !address.IsGlobalUnicast() || address.IsPrivate() ||
		slices.ContainsFunc(specialRanges, func(special netip.Prefix) bool { return special.Contains(address) })
}

// isPrivateLiteral reports whether a host is known to be private without resolving it.
func isPrivateLiteral(host string) bool {
	if address, err := netip.ParseAddr(host); err == nil {
		return isPrivate(address)
	}
	return strings.HasSuffix("."+host, ".localhost")
}

type privateAddressError struct{ host string }

func (e privateAddressError) Error() string { return e.host + " is not a public address" }

// guard resolves a host once, checks the addresses, and dials those same addresses. That defeats DNS rebinding.
type guard struct {
	resolver Resolver
	dialer   Dialer
}

func (g guard) resolve(ctx context.Context, host string) ([]netip.Addr, error) {
	if address, err := netip.ParseAddr(host); err == nil {
		return []netip.Addr{address}, nil
	}
	addresses, err := g.resolver.LookupNetIP(ctx, "ip", host)
	if err == nil && len(addresses) == 0 {
		err = fmt.Errorf("%s has no address", host)
	}
	return addresses, err
}

func (g guard) dial(mayBePrivate bool) func(ctx context.Context, network, authority string) (net.Conn, error) {
	return func(ctx context.Context, _, authority string) (net.Conn, error) {
		ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
		defer cancel()
		host, port, err := net.SplitHostPort(authority)
		if err != nil {
			return nil, err
		}
		addresses, err := g.resolve(ctx, host)
		if err != nil {
			return nil, err
		}
		if !mayBePrivate {
			addresses = slices.DeleteFunc(slices.Clone(addresses), isPrivate)
			if len(addresses) == 0 {
				return nil, privateAddressError{host}
			}
		}
		return g.dialFirst(ctx, addresses, port)
	}
}

// dialFirst returns the first connection that succeeds. It starts the attempts a moment apart without waiting for each
// to fail, so that a dead IPv6 route costs little time.
func (g guard) dialFirst(ctx context.Context, addresses []netip.Addr, port string) (net.Conn, error) {
	const headStart = 250 * time.Millisecond
	won := make(chan net.Conn)
	failed := make(chan error, len(addresses))
	over := make(chan struct{})
	defer close(over)
	attempt := func(address netip.Addr) {
		conn, err := g.dialer.DialContext(ctx, "tcp", net.JoinHostPort(address.Unmap().String(), port))
		if err != nil {
			failed <- err
			return
		}
		select {
		case won <- conn:
		case <-over:
			conn.Close()
		}
	}
	var failures []error
	waiting := addresses
	for len(failures) < len(addresses) {
		var next <-chan time.Time
		if len(waiting) > 0 {
			go attempt(waiting[0])
			waiting = waiting[1:]
			next = time.After(headStart)
		}
		select {
		case conn := <-won:
			return conn, nil
		case err := <-failed:
			failures = append(failures, err)
		case <-next:
		}
	}
	return nil, errors.Join(failures...)
}

// looksPrivate guesses whether a host is private when the company proxy will resolve it. Behind such a proxy the
// worker often cannot resolve public names, so a name that does not resolve is judged by its form.
func (g guard) looksPrivate(ctx context.Context, host string) bool {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	if addresses, err := g.resolve(ctx, host); err == nil {
		return slices.ContainsFunc(addresses, isPrivate)
	}
	return !strings.Contains(host, ".") || strings.HasSuffix(host, ".internal") || strings.HasSuffix(host, ".local")
}
