package repoconfig

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const hookPath = ".github/hooks/a.json"

func eventFile(event, entries string) string {
	return `{"hooks": {"` + event + `": [` + entries + `]}}`
}

func TestHookEntries(t *testing.T) {
	c := files{hookPath: "\ufeff" + strings.ReplaceAll(`{ // Guards.
		"version": 1, "hooks": {
		"PreToolUse": [{"matcher": "Bash", "hooks": [
			{"command": "other", "linux": "./gate", "timeout": 9, "timeoutSec": "1.5", "env": {"N": 2}, "comment": 1},
		]}],
		"agentStop": [{"type": "HTTP ", "url": "https://hooks.example/stop"}, {"exec": "make", "args": ["-j", 2]}],
	}} // End.`, "\n", "\r\n")}.load()
	require.Empty(t, c.Diagnostics)
	require.Len(t, c.Hooks, 3)
	bash, err := ParseMatcher("Bash")
	require.NoError(t, err)
	assert.Equal(t, Hook{
		Event: "preToolUse", Spelling: "PreToolUse", Pascal: true, File: hookPath, Line: 4, Type: "command",
		Matcher: bash, Bash: "./gate", Env: map[string]string{"N": "2"}, Timeout: 1500 * time.Millisecond,
	}, c.Hooks[0])
	assert.Equal(t, 30*time.Second, c.Hooks[1].Timeout)
	assert.Equal(t, []string{"-j", "2"}, c.Hooks[2].Args)
}

func TestABrokenHookFileIsAFaultAndSparesTheOthers(t *testing.T) {
	for text, want := range map[string]string{
		"{\n\"hooks\": {]":                ":2: error: is not valid JSON",
		"":                                "is empty",
		"[]":                              "not a JSON object",
		"\xff\xfe{\x00":                   "UTF-16",
		`{"version": 2, "hooks": {}}`:     `version "2"`,
		`{"hooks": {"agentStop": {}}}`:    "not a list",
		`{"hook": {"agentStop": []}}`:     `not a "hooks" object`,
		`{"preToolUse": [{"bash": "x"}]}`: `not a "hooks" object`,
		`{"hooks": {"preToolUse": [], "preToolUse": []}}`: "appears twice",
		eventFile("preTolUse", `{"bash": "x"}`):           "unknown event",
		strings.Repeat("[", 40) + strings.Repeat("]", 40): "nested more than",
		strings.Repeat("[", 100_000):                      "arrays and objects",
	} {
		c := files{hookPath: text, ".github/hooks/b.json": eventFile("Stop", `{"bash": "x"}`)}.load()
		assert.Contains(t, messages(c.HookFaults), want, "%.60q", text)
		assert.Len(t, c.Hooks, 1)
	}
}

func TestABrokenEntryIsAFaultOnlyForGuards(t *testing.T) {
	for _, entry := range []string{
		`"./gate"`, `null`, `{}`, `{"bash": ["x"]}`, `{"powershell": "x"}`, `{"bash": "x", "exec": "y"}`,
		`{"bash": "x", "matcher": "(?!view)"}`, `{"bash": "x", "timeoutSec": 0}`, `{"type": "prompt"}`,
		`{"type": "http", "url": "http://hooks.example"}`, `{"hooks": null}`, `{"bash": "x", "hooks": []}`,
	} {
		for event, faults := range map[string]int{"preToolUse": 1, "PermissionRequest": 1, "sessionEnd": 0} {
			c := files{hookPath: eventFile(event, entry+`, {"bash": "sibling"}`)}.load()
			assert.Len(t, c.HookFaults, faults, entry)
			assert.Len(t, c.Diagnostics, 1, entry)
			assert.Len(t, c.Hooks, 1, entry)
		}
	}
}

func TestWhereHooksComeFrom(t *testing.T) {
	tree := files{
		".claude/settings.json":      eventFile("Stop", `{"command": "x"}`),
		".github/hooks/off.json":     `{"disableAllHooks": true, "hooks": {"preToolUse": [{"bash": "x"}]}}`,
		".github/hooks/package.json": `{"version": "2.0.0"}`,
	}
	assert.Empty(t, tree.load().Hooks)
	c := Load(tree.fs(), Options{Local: true})
	assert.Len(t, c.Hooks, 1)
	assert.Empty(t, c.HookFaults)
}

func TestMatchers(t *testing.T) {
	for _, test := range []struct{ event, matcher, matches, misses string }{
		{"preToolUse", "bash | edit", "edit", "read_bash"},
		{"preToolUse", "Bash|view", "view", "bash"},
		{"PreToolUse", "Bash|view", "bash", "edit"},
		{"PreToolUse", "Bash|view", "view", "grep"},
		{"PreToolUse", "Task", "task", "bash"},
		{"PreToolUse", "Wr.*|ba.*", "create", "bash"},
		{"PostToolUse", "Edit|Write", "create", "view"},
		{"subagentStart", "rev.*", "reviewer", "previewer"},
	} {
		c := files{hookPath: eventFile(test.event, `{"bash": "x", "matcher": "`+test.matcher+`"}`)}.load()
		require.Len(t, c.Hooks, 1)
		assert.True(t, c.Hooks[0].Matches(test.matches), test)
		assert.False(t, c.Hooks[0].Matches(test.misses), test)
	}
	stars, err := ParseMatcher("**")
	require.NoError(t, err)
	startup, err := ParseMatcher("startup")
	require.NoError(t, err)
	assert.True(t, Hook{Event: "preToolUse", Matcher: stars}.Matches("view"))
	assert.True(t, Hook{Event: "sessionStart", Matcher: startup}.Matches(""))
	c := files{hookPath: eventFile("preToolUse", `{"bash": "x", "matcher": "Bash"}`)}.load()
	assert.Contains(t, messages(c.Diagnostics), "matches no built-in tool")
}

func TestAMatcherOfAnotherEventNeedNotNameATool(t *testing.T) {
	for event, matcher := range map[string]string{
		"subagentStart": "reviewer", "preCompact": "auto", "notification": "agent_idle",
	} {
		c := files{hookPath: eventFile(event, `{"bash": "x", "matcher": "`+matcher+`"}`)}.load()
		assert.NotContains(t, messages(c.Diagnostics), "matches no built-in tool", event)
	}
}

func TestCheckScripts(t *testing.T) {
	for entry, want := range map[string]string{
		`{"bash": "MODE=1 ./ci/gone.sh && echo"}`: "ci/gone.sh does not exist",
		`{"bash": "python3 \"gone.py\""}`:         "gone.py does not exist",
		`{"exec": "./plain.sh", "cwd": "ci"}`:     "ci/plain.sh is not executable",
		`{"bash": "echo 'open"}`:                  "not valid bash",
		`{"bash": "bash ci/plain.sh"}`:            "[]",
		`{"bash": "ci/runs.sh"}`:                  "[]",
		`{"bash": "cd ci && ./runs.sh"}`:          "[]",
		`{"bash": "$HOME/x.sh"}`:                  "[]",
	} {
		tree := files{hookPath: eventFile("preToolUse", entry), "ci/plain.sh": "", "ci/runs.sh": ""}.fs()
		tree["ci/runs.sh"].Mode = 0o755
		assert.Contains(t, messages(Load(tree, Options{}).CheckScripts(tree)), want, entry)
	}
}
