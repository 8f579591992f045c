package sdkserver

import (
	"encoding/binary"
	"fmt"
	"net"
	"net/netip"
	"os"
	"runtime"
	"strconv"
	"strings"
)

// KnowsPeers reports whether this system tells which user is at the other end of a loopback connection.
const KnowsPeers = runtime.GOOS == "linux"

// The columns of the kernel's tables of TCP sockets, and the state of an open connection.
const (
	localColumn  = 1
	remoteColumn = 2
	stateColumn  = 3
	userColumn   = 7
	established  = "01"
)

// isOwnUser reports whether the client's end of a loopback connection belongs to the user of this process.
func isOwnUser(client, server netip.AddrPort) bool {
	// An IPv6 socket can connect to an IPv4 address, as Java's do.
	ipv4, _ := os.ReadFile("/proc/net/tcp")  // Without the tables, nobody is admitted.
	ipv6, _ := os.ReadFile("/proc/net/tcp6") // This one is missing where IPv6 is off.
	user, found := ownerIn(string(ipv4)+string(ipv6), client, server)
	return found && user == strconv.Itoa(os.Geteuid())
}

// ownerIn returns the user ID of an open socket. A closed one is left out, because the kernel lists it as root's.
func ownerIn(table string, local, remote netip.AddrPort) (user string, found bool) {
	for line := range strings.Lines(table) {
		row := strings.Fields(line)
		if len(row) > userColumn && row[stateColumn] == established &&
			isAddress(row[localColumn], local) && isAddress(row[remoteColumn], remote) {
			return row[userColumn], true
		}
	}
	return "", false
}

// isAddress compares an address with a table's entry, which has it as 32-bit words in the machine's byte order.
func isAddress(entry string, address netip.AddrPort) bool {
	var text string
	ip := address.Addr().As16()
	for i := 0; i < len(ip); i += 4 {
		text += fmt.Sprintf("%08X", binary.NativeEndian.Uint32(ip[i:]))
	}
	text += fmt.Sprintf(":%04X", address.Port())
	const ipv4Prefix = 24
	return entry == text || address.Addr().Unmap().Is4() && entry == text[ipv4Prefix:]
}

func addressOf(end net.Addr) netip.AddrPort {
	address, _ := netip.ParseAddrPort(end.String()) // An invalid address is in no table.
	return address
}
