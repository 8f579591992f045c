package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func checkOutput(t *testing.T, files map[string]string, flags ...string) (string, error) {
	t.Helper()
	dir := t.TempDir()
	tree := fstest.MapFS{}
	for name, text := range files {
		tree[name] = &fstest.MapFile{Data: []byte(text)}
	}
	require.NoError(t, os.CopyFS(dir, tree))
	var out strings.Builder
	command := checkCommand()
	command.SilenceErrors = true
	command.SilenceUsage = true
	command.SetOut(&out)
	command.SetArgs(append(flags, dir))
	err := command.Execute()
	return out.String(), err
}

func TestCheckPrintsEmptyListsForAnEmptyRepository(t *testing.T) {
	out, err := checkOutput(t, nil, "--json")
	require.NoError(t, err)
	assert.JSONEq(t, `{"agents": [], "diagnostics": []}`, out)
}

func TestCheckFailsOnAnErrorAndStillListsWhatLoaded(t *testing.T) {
	out, err := checkOutput(t, map[string]string{
		".github/agents/reader.agent.md": "---\ndescription: Reads\ntools: read, search\n---\n",
		".github/agents/talker.md":       "---\ndescription: Talks\ntools: []\n---\n",
		".github/agents/typo.md":         "---\ndescription: Slips\ntool: [read]\n---\n",
	}, "--json")
	require.ErrorIs(t, err, errReported)
	assert.JSONEq(t, `{
		"agents": [{"id": "reader", "tools": ["view", "grep", "glob"]}, {"id": "talker", "tools": []}],
		"diagnostics": [{"file": ".github/agents/typo.md", "line": 3, "severity": "error",
			"message": "the key \"tool\" looks like tools, but would not limit them",
			"fix": "Name it \"tools\"."}]}`, out)
}

func TestCheckPassesWithWarnings(t *testing.T) {
	out, err := checkOutput(t, map[string]string{
		".github/agents/writer.md": "---\ndescription: Writes\nskills: [style]\n---\n",
		".github/hooks/log.json":   `{"hooks": {"sessionEnd": [{"bash": "./log.sh"}]}}`,
	})
	require.NoError(t, err)
	assert.Contains(t, out, `.github/agents/writer.md:3: warning: unknown skill "style". Add it`)
	assert.Contains(t, out, ".github/hooks/log.json:1: warning: the script log.sh does not exist")
	assert.Contains(t, out, "writer: all tools")
	assert.Contains(t, out, "Agents: 1. Skills: 0. Instruction files: 0. Hooks: 1. Errors: 0. Warnings: 2.")
}

func TestCheckRefusesAMissingDirectory(t *testing.T) {
	_, err := checkRepository(filepath.Join(t.TempDir(), "absent"), true)
	assert.ErrorIs(t, err, os.ErrNotExist)
}

func TestCheckListsMCPServersAndOnlyWarnsOfAnEditorsFile(t *testing.T) {
	files := map[string]string{
		".mcp.json":        `{"db": {"command": "db", "tools": ["find"]}}`,
		".vscode/mcp.json": `{"servers": {"web": {"url": "https://web.test/?key=hunter2"}, "bad": {"type": "http"}}}`,
	}
	out, err := checkOutput(t, files)
	require.NoError(t, err)
	assert.Contains(t, out, "db: local, from .mcp.json, tools: find")
	assert.Contains(t, out, "web: http, from .vscode/mcp.json (not loaded")
	assert.Contains(t, out, `warning: MCP server "bad": url is missing`)

	out, err = checkOutput(t, files, "--json")
	require.NoError(t, err)
	assert.Contains(t, out, `"name": "web"`)
	assert.NotContains(t, out, "hunter2")
}

func TestCheckInASubfolderReportsOnTheRepository(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, fstest.MapFS{
		".git/HEAD":                {},
		".github/agents/reader.md": {Data: []byte("---\ndescription: Reads\n---\n")},
		"cart/AGENTS.md":           {Data: []byte("Count in cents.")},
	}))
	config, err := checkRepository(filepath.Join(dir, "cart"), true)
	require.NoError(t, err)
	var out strings.Builder
	writeCheckText(&out, config)
	assert.Contains(t, out.String(), "reader: all tools")
	assert.Contains(t, out.String(), "cart/AGENTS.md: always")
}

func TestCheckGivesAnActionsRunnerNoCommand(t *testing.T) {
	t.Setenv("GITHUB_ACTIONS", "true")
	out, err := checkOutput(t, map[string]string{
		".github/agents/a.md":                            "---\ndescription: A\nskills: ['##[error]']\n---\n",
		".github/instructions/##[group].instructions.md": "Be brief.",
	})
	require.NoError(t, err)
	assert.Contains(t, out, "## [error]")
	assert.Contains(t, out, "## [group]")
}
