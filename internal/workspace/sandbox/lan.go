package sandbox

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"sync"

	"github.com/handoff/handoff/internal/workspace/sandbox/veth"
)

const (
	// netlinkFamily is AF_NETLINK, which only Linux defines.
	netlinkFamily = 16
	// A member's number is the last byte of its address. Services come first, and other sandboxes after them.
	firstService, firstClient = 2, 100
)

// Host is a service, as other sandboxes see it.
type Host struct {
	// Hostname is its name for itself. It can be reached by that and by its Aliases.
	Hostname string
	Aliases  []string
	// Ports are the TCP ports that it is known to have.
	Ports []int
	// Published maps ports on the other sandboxes' localhost to the service's own.
	Published map[int]int
}

// LAN connects a workspace's sandboxes to its services, and the services to each other. Each such pair has a virtual
// cable of its own, and none leads to the host. A shielded sandbox has no cable, and the worker relays its connections.
type LAN struct {
	hosts []*Host

	mu      sync.Mutex
	members map[byte]*member
}

// member is a running sandbox on a LAN.
type member struct {
	lan    *LAN
	number byte
	inside *sockets
	stack  *veth.Stack
}

// NewLAN returns a LAN for fewer than a hundred services. Their addresses depend only on their order.
func NewLAN(hosts []*Host) *LAN { return &LAN{hosts: hosts, members: map[byte]*member{}} }

func addressOf(number byte) netip.Addr { return netip.AddrFrom4([4]byte{172, 30, 255, number}) }

func (l *LAN) numberOf(host *Host) byte { return byte(firstService + slices.Index(l.hosts, host)) }

func (l *LAN) endpoint(host *Host, port int) string {
	return netip.AddrPortFrom(addressOf(l.numberOf(host)), uint16(port)).String()
}

func (h *Host) names() []string { return slices.Compact(append([]string{h.Hostname}, h.Aliases...)) }

// names returns every name and address of the services. l may be nil.
func (l *LAN) names() (names []string) {
	if l == nil {
		return nil
	}
	for _, host := range l.hosts {
		names = append(append(names, host.names()...), addressOf(l.numberOf(host)).String())
	}
	return names
}

// hostsFile returns the lines to add to /etc/hosts in the service self, or in another sandbox if self is nil. l may be
// nil.
func (l *LAN) hostsFile(self *Host) (lines string) {
	if l == nil {
		return ""
	}
	if self != nil {
		lines = "127.0.0.1 localhost\n::1 localhost\n"
	}
	for _, host := range l.hosts {
		for _, name := range host.names() {
			lines += fmt.Sprintln(addressOf(l.numberOf(host)), name)
		}
	}
	return lines
}

// Dial connects to a port of a running service, from that service's own address.
func (l *LAN) Dial(ctx context.Context, host *Host, port int) (net.Conn, error) {
	l.mu.Lock()
	m := l.members[l.numberOf(host)]
	l.mu.Unlock()
	if m == nil {
		return nil, ErrExited
	}
	return m.inside.dial(ctx, l.endpoint(host, port))
}

// join connects a sandbox until it exits.
func (l *LAN) join(box *Box, inside *sockets, spec Spec) error {
	netlink, err := inside.open(netlinkFamily)
	if err != nil {
		return err
	}
	stack, err := veth.Open(netlink)
	if err != nil {
		return err
	}
	if spec.IsShielded {
		defer stack.Close()
		err = l.relayByName(box, inside, stack)
	} else {
		m := &member{lan: l, inside: inside, stack: stack}
		err = l.add(m, spec.Service)
		box.closeAtExit(m)
	}
	if err != nil || spec.Service != nil {
		return err
	}
	return l.publishPorts(box, inside)
}

func (l *LAN) add(m *member, self *Host) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	m.number = firstClient
	for l.members[m.number] != nil {
		m.number++
	}
	if self != nil {
		m.number = l.numberOf(self)
	}
	l.members[m.number] = m
	if err := m.stack.SetAddress(addressOf(m.number)); err != nil {
		return err
	}
	for _, other := range l.members {
		if other == m || min(other.number, m.number) >= firstClient {
			continue
		}
		if err := veth.Connect(m.stack, other.stack); err != nil {
			return err
		}
	}
	return nil
}

// Close takes the sandbox off its LAN.
func (m *member) Close() error {
	m.lan.mu.Lock()
	defer m.lan.mu.Unlock()
	if m.lan.members[m.number] == m { // A service may have started again already.
		delete(m.lan.members, m.number)
	}
	return m.stack.Close()
}

// publishPorts forwards the published ports from a sandbox's localhost.
func (l *LAN) publishPorts(box *Box, inside *sockets) error {
	for _, host := range l.hosts {
		for published, port := range host.Published {
			if err := l.relay(box, inside, fmt.Sprint("127.0.0.1:", published), host, port); err != nil {
				return err
			}
			_ = l.relay(box, inside, fmt.Sprint("[::1]:", published), host, port) // The kernel may have no IPv6.
		}
	}
	return nil
}

// relayByName gives a sandbox the services' addresses as its own, and forwards their known ports.
func (l *LAN) relayByName(box *Box, inside *sockets, stack *veth.Stack) error {
	for _, host := range l.hosts {
		if err := stack.SetAddress(addressOf(l.numberOf(host))); err != nil {
			return err
		}
		for _, port := range host.Ports {
			if err := l.relay(box, inside, l.endpoint(host, port), host, port); err != nil {
				return err
			}
		}
	}
	return nil
}

// relay forwards connections from an address in a sandbox to a service's port.
func (l *LAN) relay(box *Box, inside *sockets, from string, host *Host, port int) error {
	listener, err := inside.listen(from)
	if err != nil {
		return err
	}
	box.closeAtExit(listener)
	go forward(box, listener, func(ctx context.Context) (net.Conn, error) { return l.Dial(ctx, host, port) })
	return nil
}
