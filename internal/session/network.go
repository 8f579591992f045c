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

// livePolicy is a firewall policy that can be replaced while sandboxes are using it.
type livePolicy struct {
	atomic.Pointer[firewall.Policy]
}

func (p *livePolicy) Current() firewall.Policy { return *p.Load() }

// egress is a session's firewall state: the current policies, and the records of blocked and allowed requests.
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
	s.network = s.runner.Firewall.Network(&e.task, e.blocks.record)
	s.serverNetwork = s.runner.Firewall.Network(&e.setup, s.recordServer)

	setup := e.setup.Current()
	if setup.Open {
		// An open policy ignores these, so a change to them must not cause a rebuild of the environment.
		setup.Recommended = false
		setup.Rules = nil
	}
	source.SetupPolicy = fmt.Sprint(setup)
	source.SetupNetwork = setupNetwork(s.runner.Firewall, setup,
		func(r firewall.Request) { e.blocks.recordFrom(bySetup, r) })
	repo := s.branch.Repo.Name
	mask := s.mask
	source.RefreshNetwork = setupNetwork(s.runner.Firewall, setup, func(r firewall.Request) {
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

// loadEgress reads the firewall settings again, and applies them to the running sandboxes.
func (s *session) loadEgress(ctx context.Context) error {
	current, err := s.runner.Settings.Egress(ctx, s.branch.Repo)
	if err != nil {
		return err
	}
	s.egress.task.Store(&current.Task)
	s.egress.setup.Store(&current.Setup)
	return nil
}

func (s *session) recordServer(r firewall.Request) {
	s.egress.serverHosts.add(r)
	s.egress.blocks.recordFrom(requestSource{source: "an MCP server"}, r)
}

func (s *session) reportServerHosts(ctx context.Context) {
	s.egress.serverHosts.report("MCP servers", func(p event.Payload) { s.note(ctx, p) })
}

func (s *session) hookClient() *http.Client {
	return s.runner.Firewall.Client(&s.egress.task,
		func(r firewall.Request) { s.egress.blocks.recordFrom(requestSource{source: "an http hook"}, r) })
}

// serverClient returns the HTTP client for a remote MCP server. If an instance admin stored the server's address, that
// address is allowed for this server only, even if it is private.
func (s *session) serverClient(written repoconfig.MCPServer) *http.Client {
	var own []firewall.Rule
	if written.File == fromSettings && slices.Contains(s.repo.AdminServerURLs, written.URL) {
		// The URL is parsed as written, so a host that comes from a variable gives no rule. A repository's admin could
		// change the variable.
		own = originRules(written.URL)
	}
	return s.runner.Firewall.Client(serverPolicy{&s.egress.setup, own}, s.recordServer)
}

// originRules returns a rule for the scheme, host and port of a URL, or none if the URL is invalid.
func originRules(rawURL string) []firewall.Rule {
	address, err := url.Parse(rawURL)
	if err != nil {
		return nil
	}
	rule, err := firewall.ParseRule(address.Scheme + "://" + address.Host)
	if err != nil {
		return nil
	}
	return []firewall.Rule{rule}
}

// serverPolicy is the shared policy, plus the rules for one MCP server.
type serverPolicy struct {
	shared *livePolicy
	own    []firewall.Rule
}

func (p serverPolicy) Current() firewall.Policy {
	current := p.shared.Current()
	current.PrivateRules = slices.Concat(current.PrivateRules, p.own)
	return current
}

// describeNetwork returns the sentence of the briefing that says what the agent can reach.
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
