package e2e

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/github/githubtest"
	. "github.com/handoff/handoff/internal/model/modeltest"
	"github.com/handoff/handoff/internal/workspace/git/gittest"
)

// pathWithMCPServers returns a PATH variable that has the real MCP servers, installed like a toolchain outside /usr.
func pathWithMCPServers(t *testing.T) string {
	modules, err := filepath.Abs("../playwright/node_modules")
	require.NoError(t, err)
	require.DirExists(t, modules, "run npm ci in playwright/")
	kit := gittest.New(t, nil)
	launch := func(script string) string {
		return "#!/bin/sh\nexec node \"$(dirname \"$0\")/../lib/node_modules/" + script + "\" \"$@\"\n"
	}
	kit.Write(map[string]string{
		"bin/everything": launch("@modelcontextprotocol/server-everything/dist/index.js"),
	})
	require.NoError(t, os.Symlink(filepath.Dir(modules), filepath.Join(kit.Dir, "lib")))
	return "PATH=" + kit.Dir + "/bin:" + os.Getenv("PATH")
}

func mcpWorld(t *testing.T, servers object) *world {
	t.Parallel()
	w := newWorld(t, githubtest.RepoConfig{}).with(pathWithMCPServers(t)).serve().enable(nil)
	if servers != nil {
		change := object{"mcp_configuration": object{"mcpServers": servers}}
		w.must(http.MethodPatch, "/api/repos/"+repoName, change, nil)
	}
	return w
}

func (w *world) setSecret(name, value string) {
	w.must(http.MethodPut, "/api/repos/"+repoName+"/secrets/"+name, object{"value": value}, nil)
}

// loggedEvents returns the payloads of type P in the task's log.
func loggedEvents[P event.Payload](w *world, id string) (payloads []P) {
	var page struct{ Events []event.Event }
	require.NoError(w.t, json.Unmarshal([]byte(w.log(id)), &page))
	for _, e := range page.Events {
		event.On(e, func(p P) { payloads = append(payloads, p) })
	}
	return payloads
}

// mcpServers returns the servers in the task's first "Start MCP Servers" step, by name.
func (w *world) mcpServers(id string) map[string]event.MCPServer {
	servers := map[string]event.MCPServer{}
	for _, server := range loggedEvents[event.MCPServersLoaded](w, id)[0].Servers {
		servers[server.Name] = server
	}
	return servers
}

func toolsOf(request Request) (names []string) {
	for _, tool := range request.Tools {
		names = append(names, tool.Name)
	}
	return names
}

func TestAServerWithASecretRunsApartFromTheAgent(t *testing.T) {
	const key = "mcp-only-secret"
	local := func(script string, env object) object {
		return object{
			"type":    "local",
			"command": "sh",
			"args":    []string{"-c", script},
			"env":     env,
			"tools":   []string{"get-env", "echo"},
		}
	}
	w := mcpWorld(t, object{
		"private": local("touch by-private; exec env SEES=`cat price.txt` everything",
			object{"KEY": "$COPILOT_MCP_KEY"}),
		"shared": local("touch by-shared; exec everything", object{}),
		"broken": local("echo cannot start >&2; exit 3", object{}),
	})
	w.setSecret("COPILOT_MCP_KEY", key)
	w.push("other", map[string]string{"price.txt": "2\n"})
	w.model.Script("", Call("private-get-env", Args{}), Call("shared-echo", Args{"message": "hello"}),
		Bash("ls; cat /proc/[0-9]*/environ 2>/dev/null | grep -ac only-secret"), Say("Done."))
	id := w.waitIdle(w.submitTo(repoName, object{"prompt": "Use the servers", "base_ref": "other"}), "in_review").ID

	results := w.model.Requests("")[3].ToolResults()
	assert.Regexp(t, `"KEY": "\*\*\*"`, results[0])
	assert.Regexp(t, `"SEES": "1"`, results[0], "it has the default branch's files")
	assert.Contains(t, results[1], "hello")
	assert.Equal(t, "by-shared\ncheck.sh\nprice.txt\n0\n[exit code 1]", results[2])
	assert.Equal(t, []string{"echo", "get-env"}, w.mcpServers(id)["shared"].Tools)
	assert.Contains(t, w.mcpServers(id)["broken"].Error, "cannot start")
	assert.NotContains(t, w.log(id)+w.server.log(), key)
}

func TestAProfilesMCPServerIsPrivateAndSubjectToPolicy(t *testing.T) {
	w := mcpWorld(t, nil)
	w.push("main", map[string]string{
		".github/agents/user.md": "---\ndescription: x\ntools: [agent, own/echo, barred/*]\nmcp-servers:\n" +
			"  own: {type: local, command: everything, args: [], tools: ['*']}\n" +
			"  barred: {type: local, command: everything, args: [stdio], tools: ['*']}\n---\n",
	})
	w.must(http.MethodPut, "/api/policy", object{
		"managed_settings": object{
			"deniedMcpServers": []object{{"serverCommand": []string{"everything", "stdio"}}},
		},
	}, nil)
	w.model.Script("Lead", Call("task", Args{"agent_type": "general-purpose", "prompt": "Help"}), Say("Done."))
	w.model.Script("Help", Say("Done."))
	id := w.waitIdle(w.submitTo(repoName, object{"prompt": "Lead", "custom_agent": "user"}), "in_review").ID

	assert.Equal(t, []string{"task", "own-echo"}, toolsOf(w.model.Requests("Lead")[0]))
	assert.Equal(t, []string{"task"}, toolsOf(w.model.Requests("Help")[0]))
	assert.Equal(t, "blocked", w.mcpServers(id)["barred"].Status)

	w.must(http.MethodPut, "/api/orgs/acme/policy", object{"mcp": "disabled"}, nil)
	id = w.waitIdle(w.submit("Without", Say("Done.")), "in_review").ID
	assert.NotContains(t, toolsOf(w.model.Requests("Without")[0]), "load_tools")
	assert.Contains(t, w.mcpServers(id)["github"].Error, "organization")
}

func TestBuiltInServersCostNothingUntilTheyAreUsed(t *testing.T) {
	w := mcpWorld(t, nil)
	number, err := w.repo.OpenIssue(w.writer, "The price is wrong", "It should be 3.")
	require.NoError(t, err)
	id := w.submit("Look around",
		Call("github-issue_read", Args{"method": "get", "owner": "acme", "repo": "shop", "issue_number": number}),
		Call("load_tools", Args{"server": "playwright"}), Say("Done."))
	w.waitIdle(id, "in_review")

	requests := w.model.Requests("Look around")
	assert.NotRegexp(t, "github-|playwright-", strings.Join(toolsOf(requests[0]), " "))
	assert.Equal(t, "deferred", w.mcpServers(id)["playwright"].Status)
	assert.Contains(t, requests[1].LastToolResult(), "It should be 3.")
	assert.Contains(t, toolsOf(requests[2]), "playwright-browser_click")
}

func TestARemoteServerReplacesTheBuiltInOneAndATasksOwnGetsNoSecret(t *testing.T) {
	server := sdk.NewServer(&sdk.Implementation{Name: "remote"}, nil)
	sdk.AddTool(server, &sdk.Tool{Name: "get_me"},
		func(_ context.Context, r *sdk.CallToolRequest, _ struct{}) (*sdk.CallToolResult, any, error) {
			header := r.Extra.Header
			text := header.Get("X-MCP-Toolsets") + " " + strings.ToUpper(header.Get("Authorization"))
			return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: text}}}, nil, nil
		})
	remote := httptest.NewServer(sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, nil))
	t.Cleanup(remote.Close)
	w := mcpWorld(t, object{
		"github-mcp-server": object{
			"type":    "http",
			"url":     remote.URL,
			"tools":   []string{"*"},
			"headers": object{"X-MCP-Toolsets": "gists"},
		},
	})
	w.setSecret("COPILOT_MCP_GITHUB_PERSONAL_ACCESS_TOKEN", "wider-token")
	w.model.Script("", Call("github-mcp-server-get_me", Args{}), Say("Done."))
	id := w.waitIdle(w.submitTo(repoName, object{
		"prompt": "Who am I?", "agent": "asker", "excludedTools": []string{"bash"},
		"customAgents": []object{{"name": "asker", "prompt": "ASK THINGS"}},
		"mcpServers": object{
			"greedy": object{
				"type":    "local",
				"command": "everything",
				"args":    []string{"$COPILOT_MCP_GITHUB_PERSONAL_ACCESS_TOKEN"},
				"tools":   []string{"*"},
			},
			"inside": object{"type": "http", "url": remote.URL, "tools": []string{"*"}},
		},
	}), "in_review").ID

	last := w.model.Requests("")[1]
	assert.Equal(t, "gists BEARER WIDER-TOKEN", last.LastToolResult())
	assert.Contains(t, last.System, "ASK THINGS")
	assert.NotContains(t, toolsOf(last), "bash")
	servers := w.mcpServers(id)
	assert.NotContains(t, servers, "github")
	assert.Equal(t, "blocked", servers["greedy"].Status)
	assert.Equal(t, "failed", servers["inside"].Status, "only an admin's server may be on the worker's network")
}

func TestShellSecretsAreUsableButNeverShownOrCommitted(t *testing.T) {
	const key = "shell-secret-value"
	w := usualWorld(t, []object{{"name": "has it", "run": `echo "$DEPLOY_KEY $REGION"; test -n "$DEPLOY_KEY"`}})
	w.setSecret("DEPLOY_KEY", key)
	w.setSecret("COPILOT_MCP_OTHER", "not-for-the-shell")
	w.must(http.MethodPut, "/api/orgs/acme/variables/REGION", object{"value": "north"}, nil)
	id := w.submit("Deploy",
		Bash(`printf %s "${DEPLOY_KEY:0:7}"; sleep 0.1; echo "${DEPLOY_KEY:7} $REGION [$COPILOT_MCP_OTHER]"`),
		Bash(`echo "$DEPLOY_KEY" > config`), Bash("ls; echo 3 > price.txt"), Say("It is "+key+"."))
	done := w.waitIdle(id, "in_review")

	requests := w.model.Requests("Deploy")
	last := requests[len(requests)-1]
	assert.Equal(t, "*** north []\n[exit code 0]", last.ToolResults()[0])
	assert.Contains(t, last.UserMessages()[1], "stored secret")
	assert.NotContains(t, last.LastToolResult(), "config")
	assert.Contains(t, loggedEvents[event.CheckFinished](w, id)[0].Output, "*** north")
	assert.NotContains(t, w.log(id)+w.server.log()+w.commits(done)[0]+w.repo.PullRequests()[0].Body, key)
}

func TestRunLoadsARepositorysServersOnlyWhenTrusted(t *testing.T) {
	c := newCLI(t,
		map[string]string{".mcp.json": `{"mcpServers": {"repo": {"command": "everything", "tools": ["echo"]}}}`},
		Together(Call("repo-echo", Args{"message": "one"}), Call("extra-get-env", Args{})), Say("Done."))
	c.env = append(c.env, pathWithMCPServers(t), "EXTRA_TOKEN=given-by-name")
	extra := `--additional-mcp-config=` +
		`{"mcpServers": {"extra": {"command": "everything", "env": {"GIVEN": "${EXTRA_TOKEN}"}}}}`
	untrusted := c.run("-p", "x", extra)
	assert.Equal(t, 2, untrusted.code)
	assert.Contains(t, untrusted.stderr, "--trust-folder")

	assert.Equal(t, 3, c.run("-p", "x", extra, "--disable-mcp-server=repo").code, "its tools need permission too")
	assert.Equal(t, 0, c.run("-p", "x", extra, "--trust-folder", "--allow-tool=repo, extra(get-env)").code)
	results := c.lastRequest().ToolResults()
	assert.Contains(t, results[0], "one")
	assert.Contains(t, results[1], `"GIVEN": "***"`)
	assert.NotRegexp(t, "EXTRA_TOKEN|HANDOFF_MODEL_API_KEY", results[1])
}
