// Package mcp gives agents the tools of MCP servers. Servers are untrusted: if one hangs, crashes or sends too much,
// only the calls to that server fail.
package mcp

import (
	"context"
	"net/http"
	"reflect"
	"slices"
	"sync"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/handoff/handoff/internal/repoconfig"
	"github.com/handoff/handoff/internal/untrusted"
)

// Spec says how to reach a server.
type Spec struct {
	Config    repoconfig.MCPServer // With its variables expanded.
	Spawn     Spawn                // For a local server.
	HTTP      *http.Client         // For a remote server. Nil means the default client.
	InProcess func(context.Context) (*sdk.Server, error)
}

// Pool holds the servers of one run. Set its fields before the first use.
type Pool struct {
	// BuiltIn entries have a Name and the Type "builtin".
	BuiltIn, Configured []repoconfig.MCPServer
	// Prepare expands a server's settings, applies policy and says where the server runs. It is called once for each
	// server, when the server is first needed. Its error is reported as the reason why the server is unavailable.
	Prepare func(context.Context, repoconfig.MCPServer) (Spec, error)
	// Purposes maps the name of each deferred built-in server to a one-line description. A deferred server
	// starts only when it is used.
	Purposes map[string]string
	// Redact, if set, masks secrets in text from servers. It runs before the text is shortened, which could
	// split a secret.
	Redact func(string) string

	mu      sync.Mutex
	servers []*Server
	closed  bool
}

// For returns an agent's servers: the built-in ones, the agent's own, then the configured ones. A later server replaces
// an earlier one of the same name. It starts none of them.
func (p *Pool) For(own []repoconfig.MCPServer) []*Server {
	if p == nil {
		return nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	var visible []*Server
	for i, config := range slices.Concat(p.BuiltIn, own, p.Configured) {
		server := p.server(config, i < len(p.BuiltIn))
		sameName := func(s *Server) bool { return repoconfig.SameMCPServer(s.Name, config.Name) }
		if earlier := slices.IndexFunc(visible, sameName); earlier >= 0 {
			visible[earlier] = server
		} else {
			visible = append(visible, server)
		}
	}
	return visible
}

func (p *Pool) server(config repoconfig.MCPServer, builtIn bool) *Server {
	if i := slices.IndexFunc(p.servers, func(s *Server) bool { return reflect.DeepEqual(s.config, config) }); i >= 0 {
		return p.servers[i]
	}
	server := newServer(config, p)
	if builtIn {
		server.Purpose = p.Purposes[config.Name]
	}
	if p.closed {
		server.close()
	}
	p.servers = append(p.servers, server)
	return server
}

func (p *Pool) clean(text string) string {
	text = untrusted.Visible(untrusted.WithoutANSI(text))
	if p.Redact != nil {
		return p.Redact(text)
	}
	return text
}

// Close ends every server, and the calls in progress.
func (p *Pool) Close() {
	if p == nil {
		return
	}
	p.mu.Lock()
	p.closed = true
	servers := p.servers
	p.mu.Unlock()
	var closing sync.WaitGroup
	for _, server := range servers {
		closing.Go(server.close)
	}
	closing.Wait()
}
