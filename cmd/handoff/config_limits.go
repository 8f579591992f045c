package main

import (
	"net/netip"
	"strconv"
	"strings"

	"github.com/handoff/handoff/web"
)

func (e *variables) requestLimits() web.Limits {
	limits := web.DefaultLimits()
	for name, limit := range map[string]*int{
		"HANDOFF_RATE_LIMIT":           &limits.PerPerson,
		"HANDOFF_ANONYMOUS_RATE_LIMIT": &limits.PerAddress,
		"HANDOFF_STREAM_LIMIT":         &limits.Streams,
	} {
		if e.text(name) != "" {
			*limit = e.limit(name)
		}
	}
	proxies := e.text("HANDOFF_TRUSTED_PROXIES")
	if proxies != "" {
		limits.Proxies = nil
	}
	if strings.EqualFold(proxies, "none") {
		return limits
	}
	for _, proxy := range strings.Fields(strings.ReplaceAll(proxies, ",", " ")) {
		if address, err := netip.ParseAddr(proxy); err == nil {
			proxy += "/" + strconv.Itoa(address.BitLen())
		}
		network, err := netip.ParsePrefix(proxy)
		e.require(err == nil, "HANDOFF_TRUSTED_PROXIES",
			`"none", or addresses and networks such as 10.0.0.0/8, with commas between`)
		limits.Proxies = append(limits.Proxies, network)
	}
	return limits
}
