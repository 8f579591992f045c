// Package veth connects network namespaces with virtual Ethernet cables. The worker may do that without being root,
// because it owns the user namespaces that they belong to.
package veth

import (
	"net/netip"
)

// Stack is one network namespace, which it keeps alive until Close. It is not safe for concurrent use.
type Stack struct {
	netlink, namespace int
	address            netip.Addr
}
