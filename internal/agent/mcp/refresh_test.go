package mcp

import (
	"context"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/repoconfig"
)

func TestANotificationHasTheToolsListedAgain(t *testing.T) {
	changing := sdk.NewServer(&sdk.Implementation{Name: "db"}, nil)
	add := func(name string) {
		changing.AddTool(&sdk.Tool{Name: name, InputSchema: map[string]any{"type": "object"}}, nil)
	}
	add("first")
	server := serve(t, Spec{
		Config:    repoconfig.MCPServer{Name: "db", Tools: []string{"first", "second"}},
		InProcess: func(context.Context) (*sdk.Server, error) { return changing, nil },
	})
	_, err := server.Tools(t.Context())
	require.NoError(t, err)
	assert.Zero(t, server.Refresh(t.Context()))

	add("unlisted")
	add("second")
	require.Eventually(t, func() bool { return server.Refresh(t.Context()) == 1 }, time.Minute, time.Millisecond)
	tools, err := server.Tools(t.Context())
	require.NoError(t, err)
	assert.Equal(t, []string{"db-first", "db-second"}, names(tools))
}
