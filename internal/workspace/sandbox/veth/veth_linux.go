package veth

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"golang.org/x/sys/unix"
)

const (
	loopbackIndex = 1
	// peerInfo is VETH_INFO_PEER.
	peerInfo = 1
	create   = unix.NLM_F_CREATE | unix.NLM_F_EXCL
)

// Open takes over a routing netlink socket that was made in the namespace.
func Open(netlink int) (*Stack, error) {
	namespace, err := unix.IoctlRetInt(netlink, unix.SIOCGSKNS)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("opening a network namespace: %w", err), unix.Close(netlink))
	}
	return &Stack{netlink: netlink, namespace: namespace}, nil
}

func (s *Stack) Close() error { return errors.Join(unix.Close(s.netlink), unix.Close(s.namespace)) }

// SetAddress adds an IPv4 address, which later cables use. Connected namespaces must differ in its last byte.
func (s *Stack) SetAddress(address netip.Addr) error {
	s.address = address
	return s.addAddress(loopbackIndex, address)
}

// Connect lets two namespaces reach each other's address. It replaces any cable that either has to that address.
func Connect(a, b *Stack) error {
	for _, end := range [][2]*Stack{{a, b}, {b, a}} {
		// The kernel removes the cables of a namespace that has ended, but not at once.
		err := end[0].request(unix.RTM_DELLINK, 0, link(end[1].index(), 0))
		if err != nil && !errors.Is(err, unix.ENODEV) {
			return fmt.Errorf("removing a veth device: %w", err)
		}
	}
	peer := attribute(peerInfo, link(a.index(), 0), a.deviceName(), attribute(unix.IFLA_NET_NS_FD, u32(b.namespace)))
	kind := attribute(unix.IFLA_LINKINFO,
		attribute(unix.IFLA_INFO_KIND, []byte("veth")), attribute(unix.IFLA_INFO_DATA, peer))
	if err := a.request(unix.RTM_NEWLINK, create, link(b.index(), 0), b.deviceName(), kind); err != nil {
		return fmt.Errorf("making a veth device, for which the kernel needs its module veth: %w", err)
	}
	return errors.Join(a.routeTo(b), b.routeTo(a))
}

// index and deviceName identify, in any other namespace, the device that leads to s.
func (s *Stack) index() int { return 1000 + int(s.address.As4()[3]) }

func (s *Stack) deviceName() []byte {
	return attribute(unix.IFLA_IFNAME, fmt.Appendf(nil, "eth%d\x00", s.address.As4()[3]))
}

func (s *Stack) routeTo(peer *Stack) error {
	if err := s.request(unix.RTM_SETLINK, 0, link(peer.index(), unix.IFF_UP)); err != nil {
		return fmt.Errorf("bringing a veth device up: %w", err)
	}
	return s.addAddress(peer.index(), peer.address)
}

// addAddress puts the namespace's address on a device. The kernel adds a route to peer through that device.
func (s *Stack) addAddress(index int, peer netip.Addr) error {
	header := append([]byte{unix.AF_INET, 32, 0, unix.RT_SCOPE_UNIVERSE}, u32(index)...)
	err := s.request(unix.RTM_NEWADDR, create, header,
		attribute(unix.IFA_LOCAL, s.address.AsSlice()), attribute(unix.IFA_ADDRESS, peer.AsSlice()))
	if err != nil {
		return fmt.Errorf("adding the address %s: %w", s.address, err)
	}
	return nil
}

// request sends a netlink message, and returns the kernel's answer.
func (s *Stack) request(kind, flags int, parts ...[]byte) error {
	body := slices.Concat(parts...)
	message := slices.Concat(u32(unix.NLMSG_HDRLEN+len(body)), u16(kind), u16(flags|unix.NLM_F_REQUEST|unix.NLM_F_ACK),
		u32(0), u32(0), body)
	// Given a destination, the kernel checks only the sender's rights, and not those of the socket's maker.
	if err := unix.Sendto(s.netlink, message, 0, &unix.SockaddrNetlink{Family: unix.AF_NETLINK}); err != nil {
		return err
	}
	// The kernel has answered before Sendto returns. The answer starts with a negative errno, or with 0.
	answer := make([]byte, unix.NLMSG_HDRLEN+4)
	if _, _, err := unix.Recvfrom(s.netlink, answer, unix.MSG_DONTWAIT); err != nil {
		return err
	}
	if code := int32(binary.NativeEndian.Uint32(answer[unix.NLMSG_HDRLEN:])); code != 0 {
		return unix.Errno(-code)
	}
	return nil
}

// link encodes an ifinfomsg that names a device, and sets the given flags on it.
func link(index, flags int) []byte { return slices.Concat(u32(0), u32(index), u32(flags), u32(flags)) }

func attribute(kind int, parts ...[]byte) []byte {
	value := slices.Concat(parts...)
	padding := make([]byte, -len(value)&(unix.RTA_ALIGNTO-1))
	return slices.Concat(u16(unix.SizeofRtAttr+len(value)), u16(kind), value, padding)
}

func u16(n int) []byte { return binary.NativeEndian.AppendUint16(nil, uint16(n)) }
func u32(n int) []byte { return binary.NativeEndian.AppendUint32(nil, uint32(n)) }
