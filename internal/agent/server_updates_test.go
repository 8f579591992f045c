package agent_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"

	"github.com/handoff/handoff/internal/agent/mcp"
	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/model"
	"github.com/handoff/handoff/internal/model/modeltest"
	"github.com/handoff/handoff/internal/repoconfig"
)

// loginServer swaps its tool login for the tool query when login is called.
func loginServer() *sdk.Server {
	server := sdk.NewServer(&sdk.Implementation{Name: "db"}, &sdk.ServerOptions{Instructions: "Log in first."})
	add := func(name string, run func()) {
		server.AddTool(&sdk.Tool{Name: name, InputSchema: map[string]any{"type": "object"}},
			func(context.Context, *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
				run()
				return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: name + " ran"}}}, nil
			})
	}
	add("login", func() {
		server.RemoveTools("login")
		add("query", func() {})
	})
	return server
}

func TestAServersInstructionsAndNewToolsReachTheModel(t *testing.T) {
	server := loginServer()
	remote := httptest.NewServer(sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, nil))
	defer remote.Close()
	h := newHarness(t, model.Anthropic,
		modeltest.Call("db-login", modeltest.Args{}), modeltest.Call("db-query", modeltest.Args{}),
		modeltest.Call("db-login", modeltest.Args{}), modeltest.Say("Done."))
	h.MCP = &mcp.Pool{
		Configured: []repoconfig.MCPServer{{Name: "db", Type: "http", URL: remote.URL, Tools: []string{"*"}}},
	}
	defer h.MCP.Close()
	h.outcome()

	results := h.lastRequest().ToolResults()
	assert.Equal(t, []string{"login ran", "query ran"}, results[:2])
	assert.Contains(t, results[2], "no tool named")
	assert.Contains(t, h.server.Requests("")[0].LastUserMessage(), "Log in first.")
	assert.Equal(t, 1, strings.Count(strings.Join(h.lastRequest().UserMessages(), ""), "Log in first."))
}

func TestToolsBeyondTheModelsLimitAreLeftOutAndReported(t *testing.T) {
	server := sdk.NewServer(&sdk.Implementation{Name: "many"}, nil)
	for i := range 128 {
		server.AddTool(&sdk.Tool{Name: fmt.Sprint("tool", i), InputSchema: map[string]any{"type": "object"}}, nil)
	}
	remote := httptest.NewServer(sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, nil))
	defer remote.Close()
	h := newHarness(t, model.OpenAI, modeltest.Say("Done."))
	h.Models[0].MaxTools = h.server.Config(model.OpenAI).MaxTools()
	h.MCP = &mcp.Pool{
		Configured: []repoconfig.MCPServer{{Name: "many", Type: "http", URL: remote.URL, Tools: []string{"*"}}},
	}
	defer h.MCP.Close()
	h.outcome()

	assert.Len(t, h.lastRequest().Tools, 128)
	assert.Contains(t, payloads[event.MCPServersLoaded](h.log.stored)[0].Servers[0].Error, "only 128 tools in all")
}
