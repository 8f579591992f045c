package untrusted

import (
	"net"
	"strings"
)

// IsLoopback reports whether a URL's host is this machine. Only then does plain HTTP expose nothing to a network.
func IsLoopback(host string) bool {
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}
