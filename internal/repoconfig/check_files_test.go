package repoconfig

import (
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
)

func TestConfigurationThatCannotWorkIsReported(t *testing.T) {
	const scoped = ".github/instructions/a.instructions.md"
	for _, c := range []struct{ file, text, want string }{
		{scoped, "---\nname: a\napplyTo: '*.py'\n---\nText", scoped + ":3: warning: applyTo matches no file"},
		{scoped, "---\napplyTo: '**/*.py, **/*.pyi'\n---\nText", ""},
		{"src/AGENTS.md", "\xff\xfea\x00", "src/AGENTS.md:1: error: is encoded as UTF-16"},
		{"src/AGENTS.md", "a\ncaf\xe9", "src/AGENTS.md:2: warning: holds bytes that are not UTF-8"},
		{scoped, "---\napplyTo: src/*\n---\n", "holds no instructions"},
		{"src/AGENTS.md", "café", ""},
		{"CODEOWNERS", "\xff\xfe*\x00", "CODEOWNERS:1: warning: is encoded as UTF-16"},
		{"CODEOWNERS", "# Owners\n\n* @ada\n*.py ada\n", "CODEOWNERS:4: warning: this line is not valid"},
		{"CODEOWNERS", "\ufeff# Owners\r\n\r\n* @ada\r\n", ""},
		{"docs/pull_request_template.md", "caf\xe9", "template.md:1: warning: holds bytes that are not UTF-8"},
		{"docs/pull_request_template.md", strings.Repeat("a", 17<<10), "is larger than 16 KiB"},
	} {
		fsys := fstest.MapFS{"src/a.py": {}, c.file: {Data: []byte(c.text)}}
		config := Load(fsys, Options{})
		found := append(config.Diagnostics, config.CheckAgainst(fsys, ListFiles(fsys))...)
		if c.want == "" {
			assert.Empty(t, found)
		} else if assert.Len(t, found, 1, c.want) {
			assert.Contains(t, found[0].String(), c.want)
		}
	}
}

func TestAMatcherThatNoToolCanMatchIsReported(t *testing.T) {
	for matcher, warns := range map[string]bool{
		"bsah": true, "Bash(git push.*)": true, "mcp__github__.*": true, "github/get_issue": true, "WebSearch": true,
		"bash|nothing": false, "github-get_issue": false, "github.*": false, "create_pull_request": false, "*": false,
	} {
		for _, event := range []string{"preToolUse", "PostToolUse"} {
			c := files{hookPath: eventFile(event, `{"bash": "x", "matcher": "`+matcher+`"}`)}.load()
			assert.Equal(t, warns, strings.Contains(messages(c.Diagnostics), "matches no"), "%s %s", event, matcher)
		}
	}
}
