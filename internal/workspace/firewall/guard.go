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

	"github.com/handoff/handoff/internal/untrusted"
)

// Resolver is the part of net.Resolver that the firewall uses.
type Resolver interface {
	LookupNetIP(ctx context.Context, network, host string) ([]netip.Addr, error)
}

// Dialer is the part of net.Dialer that the firewall uses. It is given addresses, never names.
type Dialer interface {
	DialContext(ctx context.Context, network, address string) (net.Conn, error)
}

// isPrivateLiteral reports whether a host is known to be private without resolving it.
func isPrivateLiteral(host string) bool {
	if address, err := netip.ParseAddr(host); err == nil {
		return untrusted.IsPrivate(address)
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
			addresses = slices.DeleteFunc(slices.Clone(addresses), untrusted.IsPrivate)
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
		return slices.ContainsFunc(addresses, untrusted.IsPrivate)
	}
	return !strings.Contains(host, ".") || strings.HasSuffix(host, ".internal") || strings.HasSuffix(host, ".local")
}
