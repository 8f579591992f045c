package repoconfig

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func texts(instructions []Instruction) (all []string) {
	for _, in := range instructions {
		all = append(all, in.Text)
	}
	return all
}

func TestWhichInstructionsApply(t *testing.T) {
	tree := files{
		".github/copilot-instructions.md":             "copilot",
		".github/instructions/all.instructions.md":    "---\napplyTo: '**'\n---\nall",
		".github/instructions/c/c.instructions.md":    "---\napplyTo: '**/*.{c,h}, Makefile'\n---\nc",
		".github/instructions/top.instructions.md":    "---\napplyTo: '*.c'\n---\ntop",
		".github/instructions/review.instructions.md": "---\nexcludeAgent: [coding-agent]\n---\nreview",
		"AGENTS.md": "root", "CLAUDE.md": "claude", "GEMINI.md": "root",
		"a/AGENTS.md": "outer", "a/b/AGENTS.md": "inner",
	}
	c := tree.load()
	assert.Empty(t, c.Diagnostics)
	assert.Equal(t, []string{"copilot", "root", "all"}, texts(c.Instructions))
	assert.Equal(t, []string{"c", "outer", "inner"}, texts(c.InstructionsFor("a/b/x.c")))
	assert.Equal(t, []string{"top", "c"}, texts(c.InstructionsFor("./x.c")))
	assert.Empty(t, c.InstructionsFor("../a/x.c"))

	c = Load(tree.fs(), Options{Local: true, Dir: "a"})
	assert.Equal(t, []string{"copilot", "root", "claude", "outer", "all"}, texts(c.Instructions))
	assert.Equal(t, []string{"inner"}, texts(c.InstructionsFor("a/b/x.go")))

	assert.Equal(t, []string{"claude"}, texts(files{"CLAUDE.md": "claude", "GEMINI.md": "gemini"}.load().Instructions))
}

func TestApplyTo(t *testing.T) {
	const name = ".github/instructions/a.instructions.md"
	for _, value := range []string{
		"**/*.{c,h}, docs/**", "\n  - **/*.{c,h}\n  - 'docs/**'", `["**/*.{c,h}", ./docs/]`,
	} {
		c := files{name: withHeader("applyTo: " + value)}.load()
		require.Len(t, c.Scoped, 1, value)
		assert.Equal(t, []string{"**/*.{c,h}", "docs/**"}, c.Scoped[0].ApplyTo)
	}
	for header, want := range map[string]string{
		"applyTo: 'a/[b'":  "not a valid glob",
		"apply_to: '*.go'": "looks like applyTo",
		"applyTo: '" + strings.Repeat("{a,b}", 30) + "'": "too many alternatives",
	} {
		c := files{name: withHeader(header)}.load()
		assert.Empty(t, append(c.Scoped, c.Instructions...))
		assert.Contains(t, messages(c.Diagnostics), want)
	}
}

func TestIncludes(t *testing.T) {
	const untouched = "\n`see @docs/c.md` me@docs/c.md @octocat @../up.md @.git/config\n```\n@docs/c.md\n```"
	c := files{
		"AGENTS.md": "Read @docs/a.md." + untouched,
		"docs/a.md": "A @b.md", "docs/b.md": "B @a.md", "docs/c.md": "C", ".git/config": "token",
	}.load()
	assert.Equal(t, []string{"Read A B @a.md." + untouched}, texts(c.Instructions))
	require.Len(t, c.Diagnostics, 2)
	assert.Contains(t, c.Diagnostics[0].String(), `AGENTS.md:2: warning: "@../up.md" is not included`)

	large := strings.Repeat("x", maxFileSize/2)
	c = files{"AGENTS.md": "@a @b", "a": large, "b": large}.load()
	assert.Equal(t, []string{large + " @b"}, texts(c.Instructions))
}
