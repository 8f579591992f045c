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
	"github.com/handoff/handoff/internal/settings"
	"github.com/handoff/handoff/internal/store"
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

// egress decides where each of a session's sandboxes may go, and records their blocked and allowed requests.
type egress struct {
	firewall    *firewall.Firewall
	task, setup livePolicy
	blocks      *blockWatch
	serverHosts hostTally
	// network is the firewall's proxy for the agent, its hooks and its checks.
	network sandbox.Network
	// serverNetwork is the proxy for MCP servers that hold a secret.
	serverNetwork sandbox.Network
	// withheld is set in an eval.
	withheld *firewall.Withheld
}

func (s *session) openEgress(ctx context.Context) error {
	withheld, err := s.withheld(ctx)
	if err != nil {
		return err
	}
	e := &egress{firewall: s.runner.Firewall, blocks: s.watchBlocks(ctx), withheld: withheld}
	e.network = e.firewall.Network(&e.task, e.blocks.record)
	e.serverNetwork = e.firewall.Network(&e.setup, e.recordServer)
	s.egress = e
	return e.load(ctx, s.runner.Settings, s.branch.Repo)
}

// load reads the firewall settings again, and applies them to the running sandboxes.
func (e *egress) load(ctx context.Context, stored *settings.Settings, repo store.Repository) error {
	current, err := stored.Egress(ctx, repo)
	if err != nil {
		return err
	}
	if e.withheld != nil {
		current.Task = current.Task.Withholding(*e.withheld)
	}
	e.task.Store(&current.Task)
	e.setup.Store(&current.Setup)
	return nil
}

// connect gives source the networks for its setup steps.
func (e *egress) connect(source *environment.Source) {
	setup := e.setup.Current()
	source.ImageTransport = e.firewall.Client(setup.Opened(), nil).Transport
	if setup.Open {
		// An open policy ignores these, so a change to them must not cause a rebuild of the environment.
		setup.Recommended = false
		setup.Rules = nil
	}
	source.SetupPolicy = fmt.Sprint(setup)
	source.SetupNetwork = setupNetwork(e.firewall, setup,
		func(r firewall.Request) { e.blocks.recordFrom(bySetup, r) })
	repo := source.Branch.Repo.Name
	mask := source.Mask
	source.RefreshNetwork = setupNetwork(e.firewall, setup, func(r firewall.Request) {
		slog.Warn("the firewall blocked a request while a prepared environment was refreshed",
			"repo", repo, "address", mask(addressOf(r)))
	})
	source.WarmNetwork = e.firewall.Network(e.task.Current(), func(r firewall.Request) {
		if !r.Allowed {
			slog.Warn("the firewall blocked a request while caches were warmed",
				"repo", repo, "address", mask(addressOf(r)))
		}
	})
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

func (e *egress) recordServer(r firewall.Request) {
	e.serverHosts.add(r)
	e.blocks.recordFrom(requestSource{source: "an MCP server"}, r)
}

func (e *egress) hookClient() *http.Client {
	return e.firewall.Client(&e.task,
		func(r firewall.Request) { e.blocks.recordFrom(requestSource{source: "an http hook"}, r) })
}

// serverClient returns the HTTP client for a remote MCP server. If an instance admin stored the server's address, that
// address is allowed for this server only, even if it is private.
func (e *egress) serverClient(written repoconfig.MCPServer, adminURLs []string) *http.Client {
	var own []firewall.Rule
	if written.File == fromSettings && slices.Contains(adminURLs, written.URL) {
		// The URL is parsed as written, so a host that comes from a variable gives no rule. A repository's admin could
		// change the variable.
		own = originRules(written.URL)
	}
	return e.firewall.Client(serverPolicy{&e.setup, own}, e.recordServer)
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

// describe returns the sentence of the briefing that says what the agent can reach.
func (e *egress) describe() string {
	current := e.task.Current()
	if e.withheld != nil {
		return "You are in a sandbox whose firewall blocks GitHub and this repository's own packages, " +
			"and the clone has no remote. "
	}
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
