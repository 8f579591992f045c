package mcp

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/repoconfig"
)

const behaviourVariable = "MCP_TEST_BEHAVIOUR"

func TestMain(m *testing.M) {
	if behaviour := os.Getenv(behaviourVariable); behaviour != "" {
		misbehave(behaviour)
		return
	}
	m.Run()
}

func serve(t *testing.T, spec Spec) *Server {
	t.Helper()
	spec.Spawn = SpawnLocally(os.Environ(), t.TempDir())
	pool := &Pool{
		Configured: []repoconfig.MCPServer{spec.Config},
		Prepare:    func(context.Context, repoconfig.MCPServer) (Spec, error) { return spec, nil },
	}
	t.Cleanup(pool.Close)
	return pool.For(nil)[0]
}

func call(t *testing.T, server *Server, tool, arguments string) Result {
	t.Helper()
	result, err := server.Call(t.Context(), tool, json.RawMessage(arguments), nil)
	require.NoError(t, err)
	return result
}

func names(tools []Tool) (all []string) {
	for _, tool := range tools {
		all = append(all, tool.Name)
	}
	return all
}

// faultyServer returns the configuration that runs this test binary as a server with the given behaviour.
func faultyServer(t *testing.T, behaviour string) repoconfig.MCPServer {
	t.Helper()
	self, err := os.Executable()
	require.NoError(t, err)
	return repoconfig.MCPServer{
		Name:    "odd",
		Type:    "local",
		Command: self,
		Env:     map[string]string{behaviourVariable: behaviour},
	}
}

type testRequest struct {
	ID     json.RawMessage
	Method string
	Params struct{ Name, Cursor string }
}

func (r testRequest) reply(result string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"result":%s}`, r.ID, result)
}

func textResult(text string) string { return `{"content":[{"type":"text","text":"` + text + `"}]}` }

// answer returns the test servers' standard reply to a request, over any transport. "" means no reply.
func (r testRequest) answer() string {
	switch r.Method + " " + r.Params.Name + r.Params.Cursor {
	case "initialize ":
		return r.reply(
			`{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"odd","version":"1"}}`,
		)
	case "tools/list ":
		return r.reply(`{"tools":[{"name":"pid"},{"name":"crash"},{"name":"hang"}],"nextCursor":"2"}`)
	case "tools/list 2":
		return r.reply(`{"tools":[{"name":"flood"},{"name":"long"},{"name":"deafen"},{"name":"pid"}]}`)
	case "tools/call pid", "tools/call deafen":
		return r.reply(textResult(fmt.Sprint(os.Getpid())))
	case "tools/call long":
		return r.reply(textResult("head" + strings.Repeat("é", 1<<19) + "tail"))
	case "tools/call flood":
		return r.reply(textResult(strings.Repeat("x", maxMessageBytes)))
	}
	return ""
}

func misbehave(behaviour string) {
	switch behaviour {
	case "dies":
		fmt.Fprint(os.Stderr, strings.Repeat("warming up\n", 10_000), "\x1b[31mno API key\n")
		os.Exit(3)
	case "silent":
		time.Sleep(time.Hour)
	}
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		var request testRequest
		_ = json.Unmarshal(lines.Bytes(), &request)
		answer := request.answer()
		switch {
		case request.Params.Name == "crash":
			fmt.Fprintln(os.Stderr, "out of cheese")
			os.Exit(7)
		case behaviour == "endless list" && request.Method == "tools/list":
			answer = request.reply(fmt.Sprintf(`{"tools":[{"name":"t%s"}],"nextCursor":"%[1]s"}`, request.ID))
		case answer == "":
			continue
		case behaviour == "malformed" && request.Method == "tools/list":
			answer = request.reply(`{"tools":"none"}`)
		case behaviour == "noisy":
			fmt.Print("Listening...\r\n\n[1, 2]\n{\"level\":\"info\"}\n{broken\n", strings.Repeat("=", 1<<17),
				"\nready> ")
		}
		fmt.Println(answer)
		if request.Params.Name == "deafen" {
			time.Sleep(time.Hour)
		}
	}
}
