// Package mcp gives agents the tools of MCP servers. A server is untrusted: one that hangs,
// crashes or floods costs only its own calls.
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
	Config    repoconfig.MCPServer // Expanded.
	Spawn     Spawn                // For a local server.
	HTTP      *http.Client         // For a remote one. Nil is the default client.
	InProcess func(context.Context) (*sdk.Server, error)
}

// Pool holds the servers of one run. Set its fields before the first use.
type Pool struct {
	// BuiltIn entries have a Name and the Type "builtin".
	BuiltIn, Configured []repoconfig.MCPServer
	// Prepare expands a server's settings, applies policy and says where it runs. It is called once
	// for each server, on first need. Its error is why the server is missing.
	Prepare func(context.Context, repoconfig.MCPServer) (Spec, error)
	// Purposes has a line for each built-in server that is deferred until it is used.
	Purposes map[string]string
	// Redact, if set, masks secrets in what servers say before that is cut to length, which could split one.
	Redact func(string) string

	mu      sync.Mutex
	servers []*Server
	closed  bool
}

// For returns what an agent with servers of its own sees: the built-in ones, its own, then the configured.
// A later server takes the place of an earlier one of its name. Nothing is started.
func (p *Pool) For(own []repoconfig.MCPServer) []*Server {
	if p == nil {
		return nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	var visible []*Server
	for i, config := range slices.Concat(p.BuiltIn, own, p.Configured) {
		server := p.server(config, i < len(p.BuiltIn))
		if earlier := slices.IndexFunc(
			visible, func(s *Server) bool { return repoconfig.SameMCPServer(s.Name, config.Name) },
		); earlier >= 0 {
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
