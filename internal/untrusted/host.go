package untrusted

import (
	"net"
	"net/netip"
	"slices"
	"strings"
)

// IsLoopback reports whether a URL's host is this machine. Only then does plain HTTP expose nothing to a network.
func IsLoopback(host string) bool {
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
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

// IsPrivate reports whether an address is outside the public internet.
func IsPrivate(address netip.Addr) bool {
	address = address.Unmap().WithZone("")
	return !address.IsGlobalUnicast() || address.IsPrivate() ||
		slices.ContainsFunc(specialRanges, func(special netip.Prefix) bool { return special.Contains(address) })
}
