package session

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/repoconfig"
	"github.com/handoff/handoff/internal/session/environment"
	"github.com/handoff/handoff/internal/workspace/firewall"
	"github.com/handoff/handoff/internal/workspace/sandbox"
)

// maxRulesInBriefing keeps a long allowlist from filling the prompt.
const maxRulesInBriefing = 30

// livePolicy can change under sandboxes that are running.
type livePolicy struct {
	atomic.Pointer[firewall.Policy]
}

func (p *livePolicy) Current() firewall.Policy { return *p.Load() }

// egress is the session's side of the firewall: the policies in force, and what became of the requests.
type egress struct {
	task, setup livePolicy
	blocks      *blockWatch
	serverHosts hostTally
}

// openNetworks decides where each of the task's sandboxes may go.
func (s *session) openNetworks(ctx context.Context, source *environment.Source) error {
	e := &s.egress
	if err := s.loadEgress(ctx); err != nil {
		return err
	}
	e.blocks = s.watchBlocks(ctx)
	s.network = s.Firewall.Network(&e.task, e.blocks.record)
	s.serverNetwork = s.Firewall.Network(&e.setup, s.recordServer)

	setup := e.setup.Current()
	if setup.Open {
		// They add nothing, so a change to them must not cause a rebuild.
		setup.Recommended = false
		setup.Rules = nil
	}
	source.SetupPolicy = fmt.Sprint(setup)
	source.SetupNetwork = setupNetwork(s.Firewall, setup, func(r firewall.Request) { e.blocks.recordFrom(bySetup, r) })
	repo := s.branch.Repo.Name
	mask := s.mask
	source.RefreshNetwork = setupNetwork(s.Firewall, setup, func(r firewall.Request) {
		slog.Warn("the firewall blocked a request while a prepared environment was refreshed",
			"repo", repo, "address", mask(addressOf(r)))
	})
	return nil
}

// setupNetwork makes networks for setup steps. They count the allowed requests, and pass the others to onBlocked.
func setupNetwork(
	wall *firewall.Firewall, policy firewall.Policy, onBlocked func(firewall.Request),
) environment.OpenNetwork {
	return func(log func(event.Payload)) (sandbox.Network, func()) {
		var hosts hostTally
		network := wall.Network(policy, func(r firewall.Request) {
			if r.Allowed {
				hosts.add(r)
			} else {
				onBlocked(r)
			}
		})
		return network, func() { hosts.report("The setup steps", log) }
	}
}

// loadEgress puts the settings as they are now in force.
func (s *session) loadEgress(ctx context.Context) error {
	current, err := s.Settings.Egress(ctx, s.branch.Repo)
	if err == nil {
		s.egress.task.Store(&current.Task)
		s.egress.setup.Store(&current.Setup)
	}
	return err
}

func (s *session) recordServer(r firewall.Request) {
	s.egress.serverHosts.add(r)
	s.egress.blocks.recordFrom(requestSource{source: "an MCP server"}, r)
}

func (s *session) reportServerHosts(ctx context.Context) {
	s.egress.serverHosts.report("MCP servers", func(p event.Payload) { s.note(ctx, p) })
}

func (s *session) hookClient() *http.Client {
	return s.Firewall.Client(&s.egress.task,
		func(r firewall.Request) { s.egress.blocks.recordFrom(requestSource{source: "an http hook"}, r) })
}

// serverClient reaches a remote MCP server. An address that an instance admin stored counts as their rule, for that
// server alone.
func (s *session) serverClient(written repoconfig.MCPServer) *http.Client {
	var own []firewall.Rule
	if written.File == fromSettings && slices.Contains(s.repo.AdminServerURLs, written.URL) {
		// A host that comes from a variable is no rule: a repository's admin can change the variable.
		if address, err := url.Parse(written.URL); err == nil {
			if rule, err := firewall.ParseRule(address.Scheme + "://" + address.Host); err == nil {
				own = append(own, rule)
			}
		}
	}
	return s.Firewall.Client(serverPolicy{&s.egress.setup, own}, s.recordServer)
}

type serverPolicy struct {
	shared *livePolicy
	own    []firewall.Rule
}

func (p serverPolicy) Current() firewall.Policy {
	current := p.shared.Current()
	current.PrivateRules = slices.Concat(current.PrivateRules, p.own)
	return current
}

// describeNetwork is the briefing's sentence on what the agent can reach.
func (s *session) describeNetwork() string {
	current := s.egress.task.Current()
	if current.Open {
		return "You are in a sandbox that reaches any public host over HTTP and HTTPS, " +
			"through a proxy that is already set up. "
	}
	text := "You are in a sandbox whose firewall lets you download over HTTP and HTTPS from GitHub"
	if current.Recommended {
		text += " and the common package registries"
	}
	var named []string
	for _, rule := range slices.Concat(current.PrivateRules, current.Rules) {
		named = append(named, rule.String())
	}
	if len(named) > maxRulesInBriefing {
		named = append(named[:maxRulesInBriefing], "a few more")
	}
	if len(named) > 0 {
		text += ", and use " + strings.Join(named, ", ")
	}
	return text + "; it blocks and reports everything else. "
}
