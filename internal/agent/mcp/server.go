package mcp

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/handoff/handoff/internal/repoconfig"
)

// Server is one MCP server, started on first need.
type Server struct {
	Name    string
	Purpose string // Set if the server is deferred until it is used.

	config repoconfig.MCPServer
}

// Tool is a tool of a server.
type Tool struct {
	Name, ServerTool, Description string
	Schema                        json.RawMessage
	ReadOnly                      bool
}

// Result is what a call gave.
type Result struct {
	Text   string
	Failed bool
	Images []Image
}

// Image is a picture in a result.
type Image struct {
	MIME string
	Data []byte
}

func newServer(config repoconfig.MCPServer, _ func(context.Context, repoconfig.MCPServer) (Spec, error)) *Server {
	return &Server{Name: config.Name, config: config}
}

// Tools starts the server and lists its tools.
func (s *Server) Tools(context.Context) ([]Tool, error) { return nil, errors.ErrUnsupported }

// Call runs a tool. The only error is the context's.
func (s *Server) Call(ctx context.Context, _ string, _ json.RawMessage) (Result, error) {
	return Result{Text: errors.ErrUnsupported.Error(), Failed: true}, ctx.Err()
}

func (s *Server) close() {}
