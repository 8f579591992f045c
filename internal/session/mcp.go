package session

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"sync"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/handoff/handoff/internal/agent"
	"github.com/handoff/handoff/internal/agent/mcp"
	"github.com/handoff/handoff/internal/github/mcpserver"
	"github.com/handoff/handoff/internal/policy"
	"github.com/handoff/handoff/internal/repoconfig"
	"github.com/handoff/handoff/internal/session/browser"
	"github.com/handoff/handoff/internal/session/environment"
	"github.com/handoff/handoff/internal/settings"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/workspace"
	"github.com/handoff/handoff/internal/workspace/sandbox"
)

const (
	// fromSettings is the origin of the servers that an admin has set for the repository.
	fromSettings = "the repository's settings"
	builtIn      = "builtin"
)

// servers decides for one attempt which MCP servers exist, whether each may start, and where it runs.
type servers struct {
	session *session
	pool    *mcp.Pool
	policy  policy.Stack
	browser *browser.Browser

	mu sync.Mutex
	// private are the workspaces of the servers that hold a secret.
	private []environment.Ready
}

func (s *session) newServers(ctx context.Context) (*servers, error) {
	m := &servers{session: s, browser: &browser.Browser{Sandbox: s.workspace, Env: s.workspace.Env}}
	var err error
	m.policy, err = s.runner.Settings.Policy(ctx, s.repo)
	if err != nil {
		return nil, err
	}
	m.pool = &mcp.Pool{Prepare: m.prepare, Redact: s.mask, Purposes: map[string]string{}}
	if s.repo.MCPConfiguration != "" {
		// It was validated when it was saved.
		m.pool.Configured, _ = repoconfig.ParseMCP(fromSettings, []byte(s.repo.MCPConfiguration))
	}
	if s.repo.OnGitHub() && !s.task.InEval() {
		m.addBuiltIn("github", "read this repository's issues, pull requests, commits and code on GitHub")
	}
	if m.mayHaveBrowser() {
		m.addBuiltIn("playwright", "a browser, to see and screenshot pages that you serve on localhost")
	}
	return m, nil
}

// mayHaveBrowser is always true with an image or setup steps. Only the sandbox can tell what those installed, and the
// first model request does not wait for the sandbox.
func (m *servers) mayHaveBrowser() bool {
	return m.session.environment.InImage() || m.session.environment.Plan != nil || browser.IsOnPath()
}

// addBuiltIn adds a built-in server, which starts only when the model asks for it. One that policy forbids is started
// at once, so that the refusal appears in the log.
func (m *servers) addBuiltIn(name, purpose string) {
	m.pool.BuiltIn = append(m.pool.BuiltIn, repoconfig.MCPServer{Name: name, Type: builtIn})
	if m.policy.MCP().Allowed {
		m.pool.Purposes[name] = purpose
	}
}

func (m *servers) isSandboxed() bool {
	return m.session.runner.Workspaces.Launcher.Mode != sandbox.None
}

func (m *servers) close() {
	m.pool.Close()
	m.browser.Close()
	for _, w := range m.private {
		_ = w.Close() // Whatever is left is removed when the worker next starts.
	}
}

func (m *servers) prepare(ctx context.Context, written repoconfig.MCPServer) (mcp.Spec, error) {
	expanded := written.Expand(m.lookupFor(written), m.session.workspace.Root())
	server := expanded.Server
	subject := settings.PolicySubject(expanded, server.Type == builtIn)
	if decision := m.policy.Server(subject, m.session.runner.Settings.RegistryLists(ctx)); !decision.Allowed {
		return mcp.Spec{}, fmt.Errorf("%w by policy: %s", agent.ErrBlocked, decision.Reason)
	}
	switch {
	case m.session.task.InEval() && mayKnowTheAnswer(server, expanded.UsesSecret):
		return mcp.Spec{}, fmt.Errorf("%w in an eval, since it could find the real change", agent.ErrBlocked)
	case server.Type == builtIn && server.Name == "github":
		return mcp.Spec{Config: server, InProcess: m.githubServer}, nil
	case server.Type == builtIn:
		return mcp.Spec{Config: server, InProcess: m.browser.Server}, nil
	case server.URL != "":
		return m.remote(server, m.session.egress.serverClient(written, m.session.repo.AdminServerURLs)), nil
	case !m.isSandboxed():
		return mcp.Spec{}, errors.New("a local server needs the sandbox, and this worker has HANDOFF_SANDBOX=none")
	case expanded.UsesSecret:
		private, err := m.privateWorkspace(ctx)
		return mcp.Spec{Config: server, Spawn: m.spawnIn(private)}, err
	}
	return mcp.Spec{Config: server, Spawn: m.spawnIn(*m.session.workspace)}, nil
}

// lookupFor gives stored secrets and variables only to servers that an admin or the default branch configured. A server
// that was submitted with the task could send them anywhere.
func (m *servers) lookupFor(server repoconfig.MCPServer) repoconfig.Lookup {
	trusted := server.File == fromSettings ||
		slices.ContainsFunc(m.session.rules.Profiles, func(p repoconfig.Profile) bool {
			return slices.ContainsFunc(p.MCPServers,
				func(own repoconfig.MCPServer) bool { return own.File == server.File })
		})
	if !trusted {
		return settings.MCPLookup(nil)
	}
	return settings.MCPLookup(m.session.values)
}

func (m *servers) remote(server repoconfig.MCPServer, client *http.Client) mcp.Spec {
	if server.File != fromSettings {
		return mcp.Spec{Config: server, HTTP: client}
	}
	if token, _, found := m.lookupFor(server)(settings.GitHubTokenName); found &&
		repoconfig.SameMCPServer(server.Name, "github") {
		headers := map[string]string{"Authorization": "Bearer " + token}
		for name, value := range server.Headers {
			headers[http.CanonicalHeaderKey(name)] = value
		}
		server.Headers = headers
	}
	return mcp.Spec{Config: server, HTTP: client}
}

func (m *servers) githubServer(ctx context.Context) (*sdk.Server, error) {
	client, err := m.session.runner.Settings.GitHubClient(ctx)
	if err != nil {
		return nil, err
	}
	return mcpserver.New(client, m.session.repo.Name, m.session.repo.GitHubToolsets, mcpserver.Task{
		HasCommit: m.session.branch.Mirror.Has,
		OnOutsider: func(ctx context.Context) error {
			_, err := m.session.lease.Apply(ctx, task.OutsiderRead{})
			return err
		},
	}), nil
}

// privateWorkspace returns a checkout of the default branch, in a sandbox that the agent can neither read nor change.
func (m *servers) privateWorkspace(ctx context.Context) (environment.Ready, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	pin := m.session.task.Pins[0]
	w, err := m.session.environment.Open(ctx, workspace.Checkout{
		Task:              m.session.task.ID,
		Branch:            pin.Ref,
		Head:              pin.SHA,
		BaseRef:           pin.Ref,
		Base:              pin.SHA,
		Tree:              pin.SHA,
		Network:           m.session.egress.serverNetwork,
		ServicesOfAnother: m.session.workspace.Services,
	})
	if err == nil {
		m.private = append(m.private, w)
	}
	return w, err
}

func (m *servers) spawnIn(w environment.Ready) mcp.Spawn {
	services := m.session.workspace.Services
	return func(ctx context.Context, p mcp.Process, stderr io.Writer) (io.ReadWriteCloser, error) {
		if err := services.Wait(ctx); err != nil {
			return nil, err
		}
		return w.Start(ctx, sandbox.Command{Args: p.Args, Env: slices.Concat(w.Env, p.Env), Dir: p.Dir}, stderr)
	}
}
