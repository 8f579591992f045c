package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/handoff/handoff/internal/agent/mcp"
	"github.com/handoff/handoff/internal/agent/tool"
	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/model"
)

const loadTool = "load_tools"

// ErrBlocked is wrapped in an error from mcp.Pool.Prepare when policy forbids starting the server.
var ErrBlocked = errors.New("blocked")

// serverTools gives one agent the tools of its MCP servers. It starts the servers, adds their tools to the agent's
// toolset, loads deferred servers on demand, and makes the calls.
type serverTools struct {
	cfg  *Config
	role role
	// tools and conv are the agent's toolset and conversation, and record logs events as that agent.
	tools  *toolset
	conv   *conversation
	record func(...event.Payload)

	connected []connectedServer
}

// serversOf returns the MCP servers that an agent in the role could use.
func (c *Config) serversOf(role role) []*mcp.Server {
	return slices.DeleteFunc(c.MCP.For(role.servers),
		func(server *mcp.Server) bool { return !role.mayUse(server.Name) })
}

// start starts the servers that are not deferred, and the deferred ones that the conversation has already loaded.
func (s *serverTools) start(ctx context.Context, isMain bool) error {
	servers := s.cfg.serversOf(s.role)
	if len(servers) == 0 {
		return nil
	}
	var starting sync.WaitGroup
	for _, server := range servers {
		if !s.defers(server) {
			starting.Go(func() { _, _ = server.Tools(ctx) }) // addTools reports any failure, below.
		}
	}
	starting.Wait()

	report := event.MCPServersLoaded{Servers: make([]event.MCPServer, len(servers))}
	for i, server := range servers {
		report.Servers[i] = event.MCPServer{Name: server.Name, Status: event.MCPDeferred}
		if !s.defers(server) {
			report.Servers[i] = s.addTools(ctx, server)
		}
	}
	// Add these in the order in which they were first loaded, so that the request still matches the prompt cache.
	for _, name := range s.conv.loaded {
		if i := slices.IndexFunc(servers, func(server *mcp.Server) bool { return server.Name == name }); i >= 0 {
			report.Servers[i] = s.addTools(ctx, servers[i])
		}
	}
	// A sub-agent with no servers of its own would only repeat the main agent's report.
	if isMain || len(s.role.servers) > 0 {
		s.record(report)
	}
	return ctx.Err()
}

// addTools adds to the toolset the server's tools that the agent may use. It must not run while another call does.
func (s *serverTools) addTools(ctx context.Context, server *mcp.Server) event.MCPServer {
	tools, err := server.Tools(ctx)
	if err != nil {
		status := event.MCPFailed
		if errors.Is(err, ErrBlocked) {
			status = event.MCPBlocked
		}
		return event.MCPServer{Name: server.Name, Status: status, Error: s.cfg.Redact(err.Error())}
	}
	s.noteConnected(server)
	report := event.MCPServer{Name: server.Name, Status: event.MCPConnected}
	omitted := slices.Clip(server.Omitted())
	for _, t := range tools {
		t.Name = mcp.UniqueName(t.Name, func(name string) bool {
			other, taken := s.tools.byName[name]
			return taken && other.server != server
		})
		own := agentTool{
			Definition: tool.Definition{
				Name:        t.Name,
				Description: s.cfg.Redact(t.Description),
				Schema:      t.Schema,
				ReadOnly:    t.ReadOnly,
			},
			id:     ToolID{Source: FromMCP, Name: t.Name, Server: server.Name, ServerTool: t.ServerTool},
			server: server,
		}
		if _, taken := s.tools.byName[t.Name]; taken || !s.cfg.offers(s.role, own.id) {
			continue
		}
		if s.tools.isFull() {
			omitted = append(omitted, fmt.Sprintf("%s and the tools after it were left out, because the model takes "+
				"only %d tools in all", t.ServerTool, s.tools.limit))
			break
		}
		s.tools.add(own)
		report.Tools = append(report.Tools, t.ServerTool)
	}
	report.Error = s.cfg.Redact(strings.Join(omitted, "; "))
	return report
}

func (s *serverTools) deferredServers() []*mcp.Server {
	return slices.DeleteFunc(s.cfg.serversOf(s.role), func(server *mcp.Server) bool { return !s.defers(server) })
}

// defers reports whether a server starts only when the agent asks for it. An engine takes all of its tools at once.
func (s *serverTools) defers(server *mcp.Server) bool {
	return server.Purpose != "" && !s.cfg.forEngine
}

// serverLoader returns the load_tools tool, if any server is deferred. Its description spends one line on each such
// server, instead of listing all of their tools.
func (s *serverTools) serverLoader() []agentTool {
	var listing string
	for _, server := range s.deferredServers() {
		listing += "\n- " + server.Name + ": " + server.Purpose
	}
	if listing == "" {
		return nil
	}
	// The tool is not marked read-only, so that it runs alone: it changes the toolset.
	return []agentTool{{Definition: tool.Definition{
		Name: loadTool, Description: "Get more tools, from one of these servers:" + listing,
		Schema: json.RawMessage(`{"type":"object","required":["server"],"properties":{"server":{"type":"string"}}}`),
	}, run: s.loadServer}}
}

func (s *serverTools) loadServer(ctx context.Context, call model.ToolCall) (tool.Result, error) {
	var args struct{ Server string }
	decode(call, &args) // On bad arguments the name is empty, which is refused below.
	for _, server := range s.deferredServers() {
		if server.Name != args.Server {
			continue
		}
		if problem := s.load(ctx, server); problem != "" {
			return tool.Refuse("The server %s is missing: %s", server.Name, problem), ctx.Err()
		}
		return tool.Result{
			Content: fmt.Sprintf("You now have the tools whose names start with %s.", mcp.Prefix(server.Name)),
		}, nil
	}
	return tool.Refuse("There is no server named %q. This tool's description lists them.", args.Server), nil
}

// load starts a deferred server and adds its tools. It returns why the server is unavailable, or "".
func (s *serverTools) load(ctx context.Context, server *mcp.Server) string {
	if slices.Contains(s.conv.loaded, server.Name) {
		if _, err := server.Tools(ctx); err == nil {
			return ""
		}
	}
	report := s.addTools(ctx, server)
	s.record(event.MCPServersLoaded{Servers: []event.MCPServer{report}, OnDemand: true})
	if report.Status == event.MCPConnected {
		return ""
	}
	return report.Error
}

// loadServersFor loads the deferred servers whose tools the model calls without using load_tools first. Prompts written
// for Copilot tell the model to do that.
func (s *serverTools) loadServersFor(ctx context.Context, calls []model.ToolCall) {
	for _, call := range calls {
		if _, known := s.tools.byName[call.Name]; known {
			continue
		}
		for _, server := range s.deferredServers() {
			if strings.HasPrefix(call.Name, mcp.Prefix(server.Name)) {
				s.load(ctx, server)
			}
		}
	}
}

// callServer runs an MCP tool.
func (s *serverTools) callServer(ctx context.Context, t agentTool, call model.ToolCall) (tool.Result, error) {
	var meta map[string]any
	if s.cfg.MCPMeta != nil {
		var err error
		meta, err = s.cfg.MCPMeta(ctx, t.id, call)
		if err != nil {
			return tool.Refuse("Not run: the preMcpToolCall hook failed: %v", err), ctx.Err()
		}
	}
	answer, err := t.server.Call(ctx, t.id.ServerTool, call.Arguments, meta)
	result := tool.Result{Content: answer.Text, Failed: answer.Failed}
	for _, image := range answer.Images {
		result.Images = append(result.Images, tool.Image{Name: image.Name, Data: image.Data})
	}
	return result, err
}
