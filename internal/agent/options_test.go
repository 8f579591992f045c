package agent_test

import (
	"io/fs"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/agent"
	"github.com/handoff/handoff/internal/agent/mcp"
	"github.com/handoff/handoff/internal/agent/tool"
	"github.com/handoff/handoff/internal/repoconfig"
)

func applyOptions(t *testing.T, cfg *agent.Config, text string) error {
	t.Helper()
	options, err := agent.ParseOptions([]byte(text))
	require.NoError(t, err)
	files := fstest.MapFS{
		"skills/lint/SKILL.md":   {Data: []byte("---\ndescription: Lints\n---\nRun the linter.")},
		"skills/deploy/SKILL.md": {Data: []byte("---\ndescription: Deploys\n---\nShip it.")},
	}
	return options.Apply(cfg, func(dir string) (fs.FS, error) { return fs.Sub(files, dir) })
}

func TestBadOptionsNameTheirField(t *testing.T) {
	for text, want := range map[string]string{
		`{"provider":{}}`:                                                     `"provider"`,
		`{"availableTools":"view"}`:                                           "availableTools cannot be a JSON string",
		`{"excludedTools":["*"]}`:                                             "excludedTools",
		`{"excludedTools":["shell(rm)"]}`:                                     "excludedTools",
		`{"defaultAgent":{"excludedTools":["built-in:bash"]}}`:                "defaultAgent.excludedTools",
		`{"customAgents":[{"name":"a"}]}`:                                     "customAgents[0].prompt",
		`{"customAgents":[{"name":"a","prompt":"p","tool":["view"]}]}`:        `"tool"`,
		`{"customAgents":[{"name":"a","prompt":"p"},{"name":"A"}]}`:           "customAgents[1].name",
		`{"customAgents":[{"name":"a","prompt":"p","modelPolicy":"must"}]}`:   "customAgents[0].modelPolicy",
		`{"customAgents":[{"name":"a","prompt":"p","hooks":{"soon":[{}]}}]}`:  "customAgents[0].hooks",
		`{"mcpServers":{"db":{"type":"http"}}}`:                               "mcpServers",
		`{"systemMessage":{"mode":"customize","sections":{"tone":{}}}}`:       "systemMessage.sections.tone",
		`{"systemMessage":{"sections":{"tone":{"action":"remove"}}}}`:         "systemMessage.sections",
		`{"customAgents":[{"name":"a","prompt":"p","mcpServers":{"db":{}}}]}`: "customAgents[0].mcpServers",
	} {
		_, err := agent.ParseOptions([]byte(text))
		assert.ErrorContains(t, err, want, text)
	}
}

func TestOptionsThatTheHostCannotHonourAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		`{"agent":"nobody"}`:                     "unknown agent",
		`{"skillDirectories":["absent"]}`:        "skillDirectories",
		`{"mcpServers":{"db":{"command":"db"}}}`: "mcpServers",
		`{"customAgents":[{"name":"a","prompt":"p","model":"big","modelPolicy":"required"}]}`: `"big" is required`,
		`{"customAgents":[{"name":"a","prompt":"p","hooks":{"preToolUse":[{"bash":":"}]}}]}`:  "customAgents[0].hooks",
		`{"systemMessage":{"mode":"customize","sections":{"tone":{"action":"transform"}}}}`:   "transform",
	} {
		assert.ErrorContains(t, applyOptions(t, &agent.Config{Root: "/work"}, text), want, text)
	}
}

func TestARequiredModelMayGoByTheProvidersName(t *testing.T) {
	cfg := &agent.Config{Root: "/work", Models: []agent.Model{{Name: "big", AtProvider: "claude-opus-4-5"}}}
	assert.NoError(t, applyOptions(t, cfg,
		`{"customAgents":[{"name":"a","prompt":"p","model":"claude-opus-4.5","modelPolicy":"required"}]}`))
}

func TestToolListsOnlyNarrow(t *testing.T) {
	tools := []agent.ToolID{
		{Source: agent.BuiltIn, Name: "view"},
		{Source: agent.BuiltIn, Name: "grep"},
		{Source: agent.BuiltIn, Name: "edit"},
		{Source: agent.BuiltIn, Name: "bash"},
		{Source: agent.Custom, Name: "search"},
		{Source: agent.FromMCP, Name: "db-query", Server: "db", ServerTool: "query"},
	}
	for text, want := range map[string][]string{
		`{}`:                                 {"view", "grep", "bash", "search", "db-query"},
		`{"availableTools":[]}`:              nil,
		`{"availableTools":["edit","view"]}`: {"view"},
		`{"availableTools":["search"]}`:      {"search"},
		`{"availableTools":["builtin:*"],"excludedTools":["shell"]}`:       {"view", "grep"},
		`{"availableTools":["mcp:db-query","custom:view"]}`:                {"db-query"},
		`{"availableTools":["view","db/*"],"excludedTools":["builtin:*"]}`: {"db-query"},
		`{"excludedTools":["mcp:*","custom:*"]}`:                           {"view", "grep", "bash"},
	} {
		cfg := agent.Config{
			Offer:     func(id agent.ToolID) bool { return id.Name != "edit" },
			HostTools: []agent.HostTool{{Definition: tool.Definition{Name: "search"}, Shared: true}},
		}
		require.NoError(t, applyOptions(t, &cfg, text))
		var offered []string
		for _, id := range tools {
			if cfg.Offer(id) {
				offered = append(offered, id.Name)
			}
		}
		assert.Equal(t, want, offered, text)
	}
}

func TestOptionsAddToACopyOfTheRepository(t *testing.T) {
	repo := &repoconfig.Config{Profiles: []repoconfig.Profile{{ID: "docs", Prompt: "From the file."}}}
	cfg := agent.Config{Root: "/work", Repo: repo, MCP: &mcp.Pool{}}
	require.NoError(t, applyOptions(t, &cfg, `{
		"agent": "docs",
		"customAgents": [{"name": "docs", "prompt": "Inline.", "tools": ["read"], "skills": ["deploy"]}],
		"skillDirectories": ["skills"], "disabledSkills": ["deploy"], "mcpServers": {"db": {"command": "db"}}}`))

	assert.Equal(t, "From the file.", repo.Profiles[0].Prompt)
	assert.Equal(t, "Inline.", cfg.Profile.Prompt)
	assert.Equal(t, []string{"view"}, cfg.Profile.Tools.Names())
	require.Len(t, cfg.Repo.Skills, 1)
	assert.Equal(t, "skills/lint", cfg.Repo.Skills[0].Dir)
	assert.Contains(t, cfg.Repo.Diagnostics[0].Message, `without the skill "deploy"`)
	assert.Equal(t, "session", cfg.MCP.Configured[0].File)
}
