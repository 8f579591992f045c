//go:build !linux

package veth

import (
	"errors"
	"net/netip"
)

// Open fails, because only Linux has network namespaces.
func Open(int) (*Stack, error) { return nil, errors.ErrUnsupported }

// SetAddress fails likewise.
func (*Stack) SetAddress(netip.Addr) error { return errors.ErrUnsupported }

// Connect fails likewise.
func Connect(_, _ *Stack) error { return errors.ErrUnsupported }

func (*Stack) Close() error { return nil }
