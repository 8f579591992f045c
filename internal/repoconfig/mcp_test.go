package repoconfig

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEveryMCPShapeGivesTheSameServers(t *testing.T) {
	const servers = `{"web": {"url": "https://web.test/mcp", "tools": []},
		"db": {"type": "stdio", "command": "db", "args": [" -p", 1.10],
			"env": {"ON": true}, "tools": ["find"], "timeout": 5000}}`
	want := []MCPServer{
		{
			Name:    "db",
			Type:    "local",
			Command: "db",
			Args:    []string{" -p", "1.10"},
			Env:     map[string]string{"ON": "true"},
			Tools:   []string{"find"},
			Timeout: 5 * time.Second,
			File:    "f",
		},
		{Name: "web", Type: "http", URL: "https://web.test/mcp", Tools: []string{}, File: "f"},
	}
	for _, text := range []string{
		servers, `{"mcpServers": ` + servers + `}`,
		"\ufeff{\r\n// Ours\r\n\"inputs\": [], \"servers\": " + servers + ",}",
	} {
		got, diagnostics := ParseMCP("f", []byte(text))
		assert.Empty(t, diagnostics)
		assert.Equal(t, want, got)
	}
	assert.True(t, want[0].Offers("find"))
	assert.False(t, want[0].Offers("drop"))
	assert.False(t, want[1].Offers("find"))
}

func TestABadMCPServerNamesItsFieldAndSparesTheRest(t *testing.T) {
	for settings, want := range map[string]string{
		`"npx"`:                                  "its settings are not an object",
		`{}`:                                     "has neither command nor url",
		`{"type": "ws"}`:                         `type "ws" is unknown`,
		`{"type": "sse", "command": ""}`:         "url is missing",
		`{"url": "web.test?key=secret"}`:         "url is not an http",
		`{"command": ["a"]}`:                     "command is not text",
		`{"command": "a", "args": "-v secret"}`:  "args is not a list",
		`{"command": "a", "env": {"A=": ""}}`:    "env has the invalid name",
		`{"command": "a", "env": ["A=secret"]}`:  "env is not an object",
		`{"command": "a", "tools": {}}`:          "tools is not a list",
		`{"command": "a", "tool": ["x"]}`:        `the key "tool" looks like tools`,
		`{"command": "a", "timeout": "1m5"}`:     "timeout is not a number",
		`{"command": "a", "disabled": true}`:     "is disabled",
		`{"url": "$U", "headers": {"A B": "c"}}`: "headers has an invalid entry",
	} {
		servers, diagnostics := ParseMCP("f", []byte("{\"good\": {\"command\": \"a\"},\n\"bad\": "+settings+"}"))
		require.Len(t, servers, 1, settings)
		require.Len(t, diagnostics, 1, settings)
		assert.Contains(t, diagnostics[0].Message, `MCP server "bad": `+want)
		assert.Equal(t, 2, diagnostics[0].Line)
		assert.NotContains(t, diagnostics[0].String(), "secret")
	}
}

func TestAProfileLoadsDespiteABadMCPServer(t *testing.T) {
	config := files{".github/agents/a.md": withHeader(`description: d
mcp-servers:
  good:
    command: db
    args: [--port, 5432, $TOKEN]
  bad:
    type: http`)}.load()
	require.Len(t, config.Profiles, 1)
	require.Len(t, config.Profiles[0].MCPServers, 1)
	assert.Equal(t, []string{"--port", "5432", "$TOKEN"}, config.Profiles[0].MCPServers[0].Args)
	assert.Contains(t, messages(config.Diagnostics), `a.md:7: error: MCP server "bad": url is missing`)
	assert.Contains(t, messages(config.Diagnostics), `a.md:4: warning: MCP server "good": args refers to "$TOKEN"`)
}

func TestTheDeepestMCPFileWins(t *testing.T) {
	tree := files{
		".github/mcp.json": `{"a": {"command": "github"}, "b": {"command": "github"}}`,
		".mcp.json":        `{"b": {"command": "root"}, "c": {"command": "root"}}`,
		"app/.mcp.json":    `{"c": {"command": "app"}}`,
	}
	var commands []string
	for _, server := range Load(tree.fs(), Options{Local: true, Dir: "app"}).MCPServers {
		commands = append(commands, server.Command)
	}
	assert.Equal(t, []string{"github", "root", "app"}, commands)
	assert.Empty(t, tree.load().MCPServers)
}

func TestFiltersKnowWhichServersMatter(t *testing.T) {
	filter, _ := ParseTools([]string{"read", "github/issue_read", "io.acme/docs/*"})
	assert.True(t, filter.AllowsMCP("github-mcp-server", "issue_read"))
	for server, want := range map[string]bool{
		"github-mcp-server": true, "io.acme/docs": true, "io.acme": false, "playwright": false,
	} {
		assert.Equal(t, want, filter.MayUseMCP(server), server)
	}
	profile, err := loadProfileText(withHeader("disallowedTools: github-mcp-server, playwright/browser_close"))
	require.NoError(t, err)
	assert.False(t, profile.Tools.MayUseMCP("github"))
	assert.True(t, profile.Tools.MayUseMCP("playwright"))
}

func testLookup(name string) (value string, secret, found bool) {
	value, found = map[string]string{
		"COPILOT_MCP_KEY": "k$COPILOT_MCP_SITE", "COPILOT_MCP_SITE": "eu", "COPILOT_MCP_EMPTY": "",
	}[name]
	return value, name == "COPILOT_MCP_KEY", found
}

func TestExpansion(t *testing.T) {
	for written, want := range map[string]string{
		"a $COPILOT_MCP_SITE/${COPILOT_MCP_SITE}x":                   "a eu/eux",
		"${COPILOT_MCP_SITE:-us} ${NO:-a:b} ${COPILOT_MCP_EMPTY:-c}": "eu a:b c",
		"${{ vars.COPILOT_MCP_SITE }} ${env:COPILOT_MCP_SITE}":       "eu eu",
		"${{secrets.COPILOT_MCP_KEY}}":                               "k$COPILOT_MCP_SITE",
		"${workspaceFolder} ${{ github.workspace }}":                 "/w /w",
		"$OWN $CHAINED":       "eu eu!",
		"COPILOT_MCP_SITE":    "COPILOT_MCP_SITE",
		"costs $5, ends in $": "costs $5, ends in $",
	} {
		server := MCPServer{
			Args: []string{written},
			Env:  map[string]string{"OWN": "COPILOT_MCP_SITE", "CHAINED": "$OWN!"},
		}
		x := server.Expand(testLookup, "/w")
		assert.Equal(t, []string{want}, x.Server.Args)
		assert.Equal(t, map[string]string{"OWN": "eu", "CHAINED": "eu!"}, x.Server.Env)
		assert.Equal(t, strings.Contains(written, "KEY"), x.UsesSecret)
		assert.Empty(t, x.Unresolved)
		assert.Equal(t, written, server.Args[0])
	}
}

func TestUnresolvedReferencesStay(t *testing.T) {
	server := MCPServer{
		URL:     "https://${input:host}/$NO",
		Env:     map[string]string{"SELF": "$SELF"},
		Headers: map[string]string{"Key": "COPILOT_MCP_NO"},
	}
	assert.Equal(t, Expansion{Server: server, Unresolved: []string{"COPILOT_MCP_NO", "NO", "SELF", "input:host"}},
		server.Expand(testLookup, "/w"))

	assert.NotEmpty(t, MCPServer{Env: map[string]string{"A": "$B", "B": "${A}"}}.Expand(testLookup, "").Unresolved)
	swelling := MCPServer{
		Env:     map[string]string{"A": strings.Repeat("x", 1<<16)},
		Command: strings.Repeat("${A}", 1000),
	}.Expand(testLookup, "")
	assert.Equal(t, []string{"A"}, swelling.Unresolved)
	assert.Less(t, len(swelling.Server.Command), 2*maxExpandedBytes)
}

const editorMCP = `{
	"inputs": [{"id": "org", "default": "acme"}, {"id": "api-key", "password": true, "default": "hunter2"}],
	"servers": { // Comments go.
		"db": {"command": "db", "args": ["${input:org}", "$HOST"], "env": {"HOST": "${env:DB_HOST}"}},
		"web": {"url": "https://web.test/?a=1&b=2", "headers": {"Key": "Bearer ${input:api-key}"}, "tools": []}}}`

func TestConvertingAnEditorsFile(t *testing.T) {
	canonical, notes, problems := ConvertMCP([]byte(editorMCP))
	assert.Empty(t, problems)
	assert.JSONEq(t, `{"mcpServers": {
		"db": {"type": "local", "command": "db", "args": ["${COPILOT_MCP_ORG:-acme}", "$HOST"],
			"env": {"HOST": "${COPILOT_MCP_DB_HOST}"}, "tools": ["*"]},
		"web": {"type": "http", "url": "https://web.test/?a=1&b=2",
			"headers": {"Key": "Bearer ${COPILOT_MCP_API_KEY}"}, "tools": []}}}`, string(canonical))
	require.Len(t, notes, 3)
	assert.Contains(t, notes[2], "Add the secret COPILOT_MCP_API_KEY")
}

func TestConvertingRefusesWhatCouldNeverResolve(t *testing.T) {
	for _, value := range []string{"$TOKEN", "${OTHER:-x}", "${{ secrets.TOKEN }}", "${userHome}", "${config:a.b}"} {
		canonical, _, problems := ConvertMCP([]byte(`{"db": {"command": "db", "env": {"TOKEN": "` + value + `"}}}`))
		assert.Nil(t, canonical)
		assert.Contains(t, messages(problems), `error: MCP server "db": env refers to "`+value)
	}
}

func FuzzConvertingTwiceChangesNothing(f *testing.F) {
	f.Add(editorMCP)
	f.Add("")
	f.Add(
		`{"servers": {"servers": {"command": "a", "cwd": "${{ github.workspace }}", "env": {"A": "COPILOT_MCP_A"}, ` +
			`"timeout": 1500.5}}}`,
	)
	f.Fuzz(func(t *testing.T, text string) {
		if canonical, _, _ := ConvertMCP([]byte(text)); canonical != nil {
			again, notes, _ := ConvertMCP(canonical)
			assert.Equal(t, string(canonical), string(again))
			assert.Empty(t, notes)
		}
	})
}

func TestAValueIsEncodedForItsPartOfAURL(t *testing.T) {
	values := map[string]string{"K": "a b/c&d#^", "BASE": "https://h.test/a?b=c", "PORT": "81"}
	lookup := func(name string) (string, bool, bool) { return values[name], true, true }
	for written, want := range map[string]string{
		"https://h.test:$PORT/$K/mcp": "https://h.test:81/a%20b/c&d%23%5E/mcp",
		"https://h.test?key=${K}&n=1": "https://h.test?key=a%20b%2Fc%26d%23%5E&n=1",
		"https://me:$K@h.test":        "https://me:a%20b%2Fc%26d%23%5E@h.test",
		"$BASE&key=$K":                "https://h.test/a?b=c&key=a%20b%2Fc%26d%23%5E",
	} {
		assert.Equal(t, want, MCPServer{URL: written}.Expand(lookup, "").Server.URL)
	}
}

func TestWhatMayBePartOfAPasswordIsNotRepeated(t *testing.T) {
	server := MCPServer{Headers: map[string]string{"A": "pa$WORD12345", "B": "$ecret99", "C": "Bearer $TOKEN"}}
	assert.Equal(t, []string{"TOKEN", "the name after a $ in headers"}, server.Expand(nil, "").Unresolved)
	server.Literal = true
	assert.Equal(t, Expansion{Server: server}, server.Expand(nil, ""))
}

func TestAnEditorsVariableIsNotTakenForASecret(t *testing.T) {
	_, _, problems := ConvertMCP([]byte(`{"servers": {"a": {"command": "${userHome}/bin/a"}}}`))
	require.Len(t, problems, 1)
	assert.Contains(t, problems[0].Message, "only an editor knows")
	assert.NotContains(t, problems[0].Fix, mcpPrefix)
}
