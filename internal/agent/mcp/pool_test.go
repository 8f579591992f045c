package mcp

import (
	"context"
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/repoconfig"
)

type configs = []repoconfig.MCPServer

func TestLaterLayersReplaceEarlierOnes(t *testing.T) {
	pool := &Pool{
		BuiltIn:    configs{{Name: "github", Type: "builtin"}, {Name: "playwright", Type: "builtin"}},
		Configured: configs{{Name: "docs", File: "settings"}, {Name: "github-mcp-server", File: "settings"}},
		Purposes:   map[string]string{"github": "Read issues", "playwright": "Browse"},
	}
	own := configs{{Name: "db", File: "a.md"}, {Name: "docs", File: "a.md"}}
	servers := pool.For(own)
	var seen []string
	for _, server := range servers {
		seen = append(seen, server.Name+":"+server.config.File+":"+server.Purpose)
	}
	assert.Equal(t, []string{"github-mcp-server:settings:", "playwright::Browse", "db:a.md:", "docs:settings:"}, seen)
	assert.Same(t, servers[2], pool.For(own)[2])
	assert.NotSame(t, servers[2], pool.For(configs{{Name: "db", File: "b.md"}})[2])
	assert.Len(t, pool.For(nil), 3)
	assert.Empty(t, (*Pool)(nil).For(own))
}

func TestPrepareRunsOnceOnFirstNeed(t *testing.T) {
	var prepared atomic.Int32
	blocked := errors.New("blocked by policy")
	pool := &Pool{
		Configured: configs{{Name: "db"}},
		Prepare: func(context.Context, repoconfig.MCPServer) (Spec, error) {
			prepared.Add(1)
			return Spec{}, blocked
		},
	}
	defer pool.Close()
	server := pool.For(nil)[0]
	assert.Zero(t, prepared.Load())
	var callers sync.WaitGroup
	for range 8 {
		callers.Go(func() {
			_, err := server.Tools(t.Context())
			assert.ErrorIs(t, err, blocked)
		})
	}
	callers.Wait()
	assert.EqualValues(t, 1, prepared.Load())
}

func inProcess(t *testing.T, handler sdk.ToolHandler, tools ...string) *Server {
	return serve(t, Spec{
		Config: repoconfig.MCPServer{Name: "acme/db", Type: "builtin"},
		InProcess: func(context.Context) (*sdk.Server, error) {
			server := sdk.NewServer(&sdk.Implementation{Name: "db"}, nil)
			for _, name := range tools {
				server.AddTool(&sdk.Tool{Name: name, Description: "Que\u202ery", InputSchema: object{"type": "object"}},
					handler)
			}
			return server, nil
		},
	})
}

func TestNamesForTheModel(t *testing.T) {
	long := strings.Repeat("x", 70)
	server := inProcess(t, nil, "a.b", "a-b", "bücher", long+"1", long+"2", "hid\u200bden")
	tools, err := server.Tools(t.Context())
	require.NoError(t, err)
	cut := (Prefix("acme/db") + long)[:maxToolName]
	assert.Equal(t, []string{"acme-db-a-b", "acme-db-a-b2", "acme-db-xn--bcher-kva", cut[:maxToolName-1] + "2", cut},
		names(tools))
	assert.Equal(t, "a.b", tools[1].ServerTool)
	assert.Equal(t, "Query", tools[0].Description)
	assert.Len(t, server.Omitted(), 1)
}

func TestCloseEndsACallInProgress(t *testing.T) {
	entered := make(chan struct{})
	server := inProcess(t, func(ctx context.Context, request *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		if request.Params.Name == "panic" {
			panic("a bug")
		}
		close(entered)
		<-ctx.Done()
		return nil, ctx.Err()
	}, "wait", "panic")
	assert.Contains(t, call(t, server, "panic", "").Text, "a bug")
	go func() {
		<-entered
		server.pool.Close()
	}()
	assert.True(t, call(t, server, "wait", "").Failed)
}

func TestAPanicWhileStartingFailsOnlyThatServer(t *testing.T) {
	pool := &Pool{
		Configured: configs{{Name: "db"}},
		Prepare:    func(context.Context, repoconfig.MCPServer) (Spec, error) { panic("a bug") },
	}
	defer pool.Close()

	_, err := pool.For(nil)[0].Tools(t.Context())

	assert.ErrorContains(t, err, "internal error: a bug")
}
