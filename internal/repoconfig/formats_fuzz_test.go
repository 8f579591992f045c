package repoconfig

import (
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"
)

func checkDiagnostics(t *testing.T, diagnostics []Diagnostic, text string) {
	for _, d := range diagnostics {
		require.True(t, d.File != "" && d.Message != "" && d.Fix != "", "it says where, what and what to do: %+v", d)
		lines := 2 + strings.Count(text, "\n") + strings.Count(text, "\r")
		require.True(t, d.Line >= 1 && d.Line <= lines, "%v", d)
		require.NotRegexp(t, `[\x00-\x1f]`, d.String())
	}
}

func isError(d Diagnostic) bool { return d.Severity == Error }

func FuzzJSONFiles(f *testing.F) {
	f.Add(
		`{"version": 1, "hooks": {"preToolUse": [{"type": "command", "bash": "./a", "timeoutSec": 5, "matcher": "b|` +
			`c", "env": {"A": 1}},]}} // d`,
	)
	f.Add(`{"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [{"type": "http", "url": "https://a.test"}]}]}, ` +
		`"disableAllHooks": true}`)
	f.Add(
		`{"mcpServers": {"a": {"command": "b", "args": ["${C:-d}"], "tools": ["*"]}, "e": {"url": "https://a.test", ` +
			`"headers": {"F": "$G"}}}}`,
	)
	const guard = `{"version": 1, "hooks": {"preToolUse": [{"type": "command", "bash": "./guard"}]}}`
	alone := files{".github/hooks/a.json": guard}.load().Hooks
	require.Len(f, alone, 1)
	f.Fuzz(func(t *testing.T, text string) {
		c := files{".github/hooks/a.json": guard, ".github/hooks/b.json": text}.load()
		checkDiagnostics(t, c.Diagnostics, text)
		require.Contains(t, c.Hooks, alone[0], "one file never disables another")
		if _, _, unreadable := parseJSON(text); unreadable != nil && len(c.Hooks) == 1 {
			require.NotEmpty(t, c.Diagnostics, "a file is not passed over in silence")
		}
		_, diagnostics := ParseMCP("mcp.json", []byte(text))
		checkDiagnostics(t, diagnostics, text)
	})
}

func FuzzYAMLFiles(f *testing.F) {
	f.Add("on: [push]\nenv: &e {A: 1}\njobs:\n  copilot-setup-steps:\n    runs-on: [self-hosted, gpu]\n" +
		"    timeout-minutes: 5\n    permissions: read-all\n" +
		"    steps:\n      - uses: actions/checkout@v4\n        with: {lfs: true}\n" +
		"      - run: echo ${{ secrets.A }}\n        env: *e\n")
	f.Add("on:\n  pull_request: {branches: ['m*', '!a/**']}\n" +
		"jobs: {a: {uses: ./.github/workflows/b.yml, secrets: inherit}}")
	f.Add("inputs: {a: {default: b}}\nruns: {using: composite, steps: [{run: c, shell: bash}]}")
	f.Fuzz(func(t *testing.T, text string) {
		tree := fstest.MapFS{".github/workflows/copilot-setup-steps.yml": {Data: []byte(text)}}
		setup, diagnostics := LoadSetup(tree)
		checkDiagnostics(t, diagnostics, text)
		require.True(t, setup.Timeout > 0 && setup.Timeout <= MaxSetupTimeout, "%v", setup.Timeout)
		if slices.ContainsFunc(diagnostics, isError) {
			require.NotEmpty(t, setup.Obstacle, "steps that cannot be read are not run")
		}
		risks := func(tokenWrites bool) []string {
			return WorkflowRisks(tree,
				Push{Branch: "copilot/a", Base: "main", Default: tree, TokenWrites: func() bool { return tokenWrites }})
		}
		require.GreaterOrEqual(t, len(risks(true)), len(risks(false)), "a token that writes is never the safer one")
		action, err := ParseAction("action.yml", []byte(text))
		require.True(t, action != nil || err != nil)
	})
}

func FuzzMarkdownFiles(f *testing.F) {
	f.Add("---\nname: a\ndescription: b\nallowed-tools: Bash(git add:*) view\n---\nSee @AGENTS.md and @../a\n" +
		"* @b/c d@a.test")
	f.Fuzz(func(t *testing.T, text string) {
		c := files{
			".github/skills/a/SKILL.md": text,
			"AGENTS.md":                 text,
			".github/agents/reader.md":  readerProfile,
		}.load()
		checkDiagnostics(t, c.Diagnostics, text)
		require.Len(t, c.Profiles, 1, "one file never disables another")
		require.True(t, len(c.Skills) == 1 || len(c.Diagnostics) > 0, "a skill loads or says why not")
		owners := CodeOwners(fstest.MapFS{"CODEOWNERS": {Data: []byte(text + "\n/a @last")}}, []string{"a"})
		require.Equal(t, []string{"@last"}, owners)
	})
}
