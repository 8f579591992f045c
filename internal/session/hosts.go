package session

import (
	"net"
	"strconv"
	"sync"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/workspace/firewall"
)

const maxTalliedHosts = 100

// hostTally counts the requests that the firewall let through.
type hostTally struct {
	mu      sync.Mutex
	reached event.HostsReached
}

func (t *hostTally) add(r firewall.Request) {
	if !r.Allowed {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.reached.Requests == nil {
		t.reached.Requests = map[string]int{}
	}
	if address := addressOf(r); t.reached.Requests[address] > 0 || len(t.reached.Requests) < maxTalliedHosts {
		t.reached.Requests[address]++
	} else {
		t.reached.Others++
	}
}

// report logs what was counted since the last report, if anything.
func (t *hostTally) report(source string, log func(event.Payload)) {
	t.mu.Lock()
	reached := t.reached
	t.reached = event.HostsReached{}
	t.mu.Unlock()
	reached.Source = source
	if len(reached.Requests) > 0 {
		log(reached)
	}
}

func addressOf(r firewall.Request) string {
	if r.Host == "" {
		return "a malformed address"
	}
	return net.JoinHostPort(r.Host, strconv.Itoa(r.Port))
}
