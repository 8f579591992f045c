package repoconfig

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const readerProfile = "---\ndescription: Reads code\ntools: [read]\n---\nLook only.\n"

func loadProfileText(text string) (Profile, error) {
	return files{".github/agents/a.agent.md": text}.load().Profile("a")
}

func withHeader(lines string) string { return "---\n" + lines + "\n---\nLook only.\n" }

func TestProfileAsPeopleSaveIt(t *testing.T) {
	for name, text := range map[string]string{
		"plain":              readerProfile,
		"BOM and CRLF":       "\ufeff" + strings.ReplaceAll(readerProfile, "\n", "\r\n"),
		"blank first line":   "\n" + readerProfile,
		"trailing spaces":    strings.ReplaceAll(readerProfile, "\n", " \n"),
		"code fence":         "````chatagent\n" + readerProfile + "````\n",
		"no opening line":    strings.TrimPrefix(readerProfile, "---\n"),
		"string for list":    withHeader("description: Reads code\ntools: Read"),
		"unknown key":        withHeader("description: Reads code\ntier: 2\ntools:\n- read"),
		"unindented text":    withHeader("description: Reads\ncode\ntools: [read]"),
		"hidden character":   withHeader("description: \"Reads\\u200b code\"\ntoo\u200bls: [read]"),
		"pasted punctuation": withHeader("description:\u00a0Reads code\ntools:\u00a0[“read”]"),
		"alias":              withHeader("description: Reads code\nmetadata: {x: &r read}\ntools: [*r]"),
	} {
		t.Run(name, func(t *testing.T) {
			p, err := loadProfileText(text)
			require.NoError(t, err)
			assert.Equal(t, "Reads code", p.Description)
			assert.Equal(t, "Look only.", p.Prompt)
			assert.Equal(t, []string{"view"}, p.Tools.Names())
		})
	}
}

func TestProfileFields(t *testing.T) {
	p, err := loadProfileText(withHeader(`name: Reviewer
description: Use when: a change is ready
model: [One, Two (copilot)]
infer: true
disable-model-invocation: true
user-invokable: "no"
tools: [docs]
mcp-servers:
  docs:
    tools: ["*"]`))
	require.NoError(t, err)
	assert.Equal(t, "Reviewer", p.Name)
	assert.Equal(t, "Use when: a change is ready", p.Description)
	assert.Equal(t, []string{"One", "Two (copilot)"}, p.Models)
	assert.False(t, p.Infer)
	assert.False(t, p.UserInvocable)
	assert.Equal(t, []string{"docs/*"}, p.Tools.Names())
}

func TestProfileFailsClosed(t *testing.T) {
	for text, want := range map[string]string{
		withHeader("description: d\ntool: [read]"):                  ":3: error: the key \"tool\" looks like tools",
		withHeader("Tools: [read]"):                                 "looks like tools",
		withHeader("toosl: [read]"):                                 "looks like tools",
		withHeader("allowed-tools: Read"):                           "looks like tools",
		withHeader("description: d\ntools: [read"):                  "not valid YAML",
		withHeader("description: d\ntools [read]"):                  "not valid YAML",
		withHeader("description: d\n  tools: [read]"):               "not valid YAML",
		withHeader("description: d tools: [read]"):                  "not valid YAML",
		withHeader("tools: [read]\ntools: ['*']"):                   ":3: error: the frontmatter is not valid YAML",
		withHeader("tools: {read: true}"):                           "not a list of strings",
		withHeader("description: |\n  d\n  tools: [read]"):          ":4: error: tools is not a top-level key",
		withHeader("description: d\n---\ntools: [read]"):            ":4: error: tools is not a top-level key",
		withHeader("disallowedTools: Bsah"):                         "cannot take away unknown tools",
		withHeader("infer: maybe"):                                  "neither true nor false",
		withHeader("hooks: {PreToolUse: [{command: x}]}"):           "hooks in a profile are not run",
		withHeader("<<<<<<< HEAD\ntools: []"):                       "merge conflict",
		withHeader("a: " + strings.Repeat("[", 5000)):               "nested more than",
		withHeader("a:\n" + strings.Repeat("- ", 5000)):             "nested more than",
		withHeader("a: &a x\nb: [" + strings.Repeat("*a, ", 17)):    "aliases",
		withHeader("a: " + strings.Repeat("x", maxFrontmatterSize)): "larger than 32 KiB",
		strings.Repeat("x", maxFileSize+1):                          "larger than 256 KiB",
		"---\ntools: [read]\nBody":                                  "never closed",
		"<!-- note -->\n" + readerProfile:                           "does not start with frontmatter",
		"\xff\xfe-\x00-\x00-\x00":                                   "UTF-16",
	} {
		_, err := loadProfileText(text)
		assert.ErrorContains(t, err, want, "%.60q", text)
	}
}

func TestProfileToolsWithoutAValueAreNone(t *testing.T) {
	for _, value := range []string{"", `""`, "null", "[]", "[nonsense]", `["Bash(git:*)"]`} {
		p, err := loadProfileText(withHeader("tools: " + value))
		require.NoError(t, err)
		assert.False(t, p.Tools.All(), value)
		assert.Empty(t, p.Tools.Names(), value)
	}
}

func TestDisallowedToolsNarrow(t *testing.T) {
	p, err := loadProfileText(withHeader("disallowedTools: Write, Bash(rm:*), mcp__github__merge"))
	require.NoError(t, err)
	assert.False(t, p.Tools.All())
	assert.Equal(t,
		[]string{"view", "grep", "glob", "task", "skill", "ask_user", "task_complete", "store_memory", "web_fetch"},
		p.Tools.Names())
	assert.False(t, p.Tools.AllowsMCP("github", "merge"))
	assert.True(t, p.Tools.AllowsMCP("github", "search"))
}

func TestStrongestLevelWinsEvenWhenBroken(t *testing.T) {
	shared := []Source{
		{
			"organization",
			"acme/.github",
			files{
				"agents/a.md": readerProfile,
				"agents/b.md": readerProfile,
				"agents/c.md": withHeader("name: Sea"),
			}.fs(),
		},
		{"enterprise", "corp/.github-private", files{"agents/c.md": readerProfile, "agents/d.md": readerProfile}.fs()},
	}
	c := Load(files{
		".github/agents/a.AGENT.MD": readerProfile,
		".github/agents/a.md":       withHeader("description: Loses"),
		".github/agents/b.md":       withHeader("tool: []"),
		".github/agents/README.md":  "About these.",
	}.fs(), Options{Shared: shared})
	for id, file := range map[string]string{
		"a": ".github/agents/a.AGENT.MD", "sea": "acme/.github:agents/c.md", "D": "corp/.github-private:agents/d.md",
	} {
		p, err := c.Profile(id)
		require.NoError(t, err)
		assert.Equal(t, file, p.File)
	}
	_, err := c.Profile("B")
	assert.ErrorContains(t, err, "looks like tools")
	_, err = c.Profile("z")
	assert.EqualError(t, err, `unknown agent "z": the known agents are a, c, d`)
}

func TestTooManyProfilesKeepWeakerLevelsOut(t *testing.T) {
	tooMany := files{}
	for i := range maxEntries + 1 {
		tooMany[fmt.Sprintf(".github/agents/%d.md", i)] = ""
	}
	c := Load(tooMany.fs(),
		Options{Shared: []Source{{"organization", "acme/.github", files{"agents/1.md": readerProfile}.fs()}}})
	assert.Empty(t, c.Profiles)
	assert.Contains(t, messages(c.Diagnostics), "more than 2000 entries")
}

func TestLocalProfiles(t *testing.T) {
	tree := files{
		".github/agents/a.md": readerProfile, "app/.github/agents/a.md": readerProfile,
		".claude/agents/b.md": readerProfile, ".github/agents/team/c.md": readerProfile,
	}
	assert.Equal(t, "a", profileIDs(tree.load().Profiles))
	c := Load(tree.fs(), Options{Local: true, Dir: "app/src"})
	require.Equal(t, "a, b, c", profileIDs(c.Profiles))
	assert.Equal(t, "app/.github/agents/a.md", c.Profiles[0].File)
}

func TestToolNames(t *testing.T) {
	const shell = "bash read_bash stop_bash list_bash"
	for name, want := range map[string]string{
		"READ": "view", "search": "grep glob", "search/*": "grep glob", "codebase": "view grep glob",
		"edit/editFiles": "create edit apply_patch", "edit/createFile": "create", "agent": "task",
		"runCommands": shell, "execute/runInTerminal": shell, "Bash(*)": shell,
		"execute/getTerminalOutput": "read_bash", "read/terminalLastCommand": "", "runTests": "",
		"vscode/runCommand": "", "read/bash": "", "web": "web_fetch", "web/githubRepo": "",
		"github": "github/*", "mcp__db__query": "db/query", "mcp__db": "db/*", "io.acme/docs/*": "io.acme/docs/*",
	} {
		f, unknown := ParseTools([]string{name})
		assert.Equal(t, want, strings.Join(f.Names(), " "), name)
		assert.Empty(t, unknown, name)
	}
	names := []string{"Bash(git:*)", "bash:*", "edit/teleport", "context7"}
	f, unknown := ParseTools(names)
	assert.Equal(t, names, unknown)
	assert.Empty(t, f.Names())
	assert.True(t, f.AllowsMCP("context7", "lookup"))
	assert.False(t, f.AllowsMCP("github", "lookup"))
	for _, names := range [][]string{nil, {"read", "*"}} {
		f, _ := ParseTools(names)
		assert.True(t, f.All())
		assert.Equal(t, runtimeNames, f.Names())
	}
}

func FuzzFrontmatter(f *testing.F) {
	for _, seed := range []string{
		readerProfile, "", "---", "---\n---", "```md\n" + readerProfile + "```", "name: a\n---\nb",
		withHeader("description: a: b\nc\ntools:\n  - read"), withHeader("a: &a [x]\nb: *a\napplyTo: **/*.{c,h}"),
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if s, p := splitFrontmatter(text); p == nil && s.hasHeader {
			lines := strings.Split(text, "\n")
			for i, line := range s.header {
				require.True(t, strings.HasPrefix(lines[s.headerLine-1+i], line), "header lines keep their numbers")
			}
			require.Contains(t, text, strings.TrimSpace(s.body))
		}
		c := files{".github/agents/a.md": text, ".github/instructions/a.instructions.md": text}.load()
		require.Equal(t, 1, len(c.Profiles)+len(c.broken), "a profile loads or says why not")

		if p, err := loadProfileText("---\ntools: [read]\n" + text); err == nil {
			require.False(t, p.Tools.Allows("bash"), "nothing later in the file lifts the limit")
		}
	})
}
