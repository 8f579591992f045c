package mcp

import (
	"bufio"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/repoconfig"
)

func everything(t *testing.T, transport string) repoconfig.MCPServer {
	t.Helper()
	script, err := filepath.Abs(
		"../../../playwright/node_modules/@modelcontextprotocol/server-everything/dist/index.js",
	)
	require.NoError(t, err)
	require.FileExists(t, script, "run npm ci in playwright")
	if transport == "local" {
		return repoconfig.MCPServer{Name: "every", Type: transport, Command: "node", Args: []string{script}}
	}
	mode := "streamableHttp"
	path := "/mcp"
	if transport == "sse" {
		mode = "sse"
		path = "/sse"
	}
	spawn := SpawnLocally(os.Environ(), "")
	args := []string{"node", "--require", "./testdata/loopback.cjs", script, mode}
	process, err := spawn(t.Context(), Process{Args: args}, io.Discard)
	require.NoError(t, err)
	t.Cleanup(func() { _ = process.Close() })
	for lines := bufio.NewScanner(process); lines.Scan(); {
		if port, found := strings.CutPrefix(lines.Text(), "port "); found {
			go func() { _, _ = io.Copy(io.Discard, process) }()
			return repoconfig.MCPServer{Name: "every", Type: transport, URL: "http://127.0.0.1:" + port + path}
		}
	}
	require.FailNow(t, "the server ended without listening")
	return repoconfig.MCPServer{}
}

func TestTheReferenceServer(t *testing.T) {
	for _, transport := range []string{"local", "http", "sse"} {
		t.Run(transport, func(t *testing.T) {
			t.Parallel()
			server := serve(t, Spec{Config: everything(t, transport)})
			tools, err := server.Tools(t.Context())
			require.NoError(t, err)
			assert.Subset(t, names(tools), []string{"every-echo", "every-get-sum", "every-get-tiny-image"})
			assert.Empty(t, server.Omitted())
			assert.True(t, tools[0].ReadOnly)
			assert.Contains(t, string(tools[0].Schema), `"required":["message"]`)

			assert.Equal(t, Result{Text: "Echo: hello"}, call(t, server, "echo", `{"message": "hel\u200blo"}`))
			assert.True(t, call(t, server, "get-sum", `{"a": "one"}`).Failed)
			assert.Equal(t, 1,
				strings.Count(call(t, server, "get-structured-content", `{"location": "Chicago"}`).Text, "humidity"))
			assert.Contains(t, call(t, server, "get-resource-reference", `{"resourceType": "Blob"}`).Text,
				"Resource 1: This is a base64 blob")
			assert.Contains(t, call(t, server, "get-resource-links", "").Text, "[link to resource ")
			images := call(t, server, "get-tiny-image", "null").Images
			require.Len(t, images, 1)
			assert.Equal(t, "image/png", images[0].MIME)

			server.callLimit = 50 * time.Millisecond
			assert.Contains(t, call(t, server, "trigger-long-running-operation", `{"duration": 600, "steps": 1}`).Text,
				"no answer within 50ms")
			server.callLimit = defaultCallLimit
			assert.Contains(t, call(t, server, "get-sum", `{"a": 2, "b": 3}`).Text, "is 5")
		})
	}
}
