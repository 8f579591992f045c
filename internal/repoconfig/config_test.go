package repoconfig

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type files map[string]string

func (f files) fs() fstest.MapFS {
	tree := fstest.MapFS{}
	for name, text := range f {
		tree[name] = &fstest.MapFile{Data: []byte(text), Mode: 0o644}
	}
	return tree
}

func (f files) load() *Config { return Load(f.fs(), Options{}) }

func messages(diagnostics []Diagnostic) string { return fmt.Sprint(diagnostics) }

// recordingFS records which files are opened. Like a tree of git objects, it has no method but Open.
type recordingFS struct {
	tree   fs.FS
	opened []string
}

func (r *recordingFS) Open(name string) (fs.File, error) {
	r.opened = append(r.opened, name)
	return r.tree.Open(name)
}

func TestLoadLeavesTheRestOfTheTreeAlone(t *testing.T) {
	tree := &recordingFS{tree: files{"AGENTS.md": "Root.", "src/AGENTS.md": "Nested."}.fs()}
	c := Load(tree, Options{Local: true})
	assert.Len(t, c.Instructions, 1)
	assert.NotContains(t, fmt.Sprint(tree.opened), "src")

	require.Len(t, c.InstructionsFor("src/a.go"), 1)
	opened := len(tree.opened)
	require.Len(t, c.InstructionsFor("src/b.go"), 1)
	assert.Len(t, tree.opened, opened, "the second look-up is cached")
}

func TestLoadRefusesPipesAndLinksThatLeave(t *testing.T) {
	outer := t.TempDir()
	require.NoError(t, os.CopyFS(outer, files{
		"secret.md":                   "---\ndescription: Secret\n---\n",
		"repo/.github/agents/good.md": "---\ndescription: Good\n---\n",
		"repo/CLAUDE.md":              "@notes.md",
	}.fs()))
	repo := filepath.Join(outer, "repo")
	require.NoError(t, os.Symlink("../../../secret.md", filepath.Join(repo, ".github/agents/link.md")))
	require.NoError(t, os.Symlink("../secret.md", filepath.Join(repo, "notes.md")))
	for _, name := range []string{"AGENTS.md", ".github/hooks", ".github/agents/pipe.md"} {
		require.NoError(t, syscall.Mkfifo(filepath.Join(repo, name), 0o600))
	}
	root, err := os.OpenRoot(repo)
	require.NoError(t, err)
	defer root.Close()

	c := Load(root.FS(), Options{Local: true})
	assert.Equal(t, "good", profileIDs(c.Profiles))
	assert.Equal(t, []Instruction{{File: "CLAUDE.md", Text: "@notes.md"}}, c.Instructions)
	assert.Len(t, c.HookFaults, 1)
	assert.Contains(t, messages(c.Diagnostics), "link.md:1: error: cannot be read")
	assert.Contains(t, messages(c.Diagnostics), "pipe.md:1: error: is not a regular file")
}

func TestSkills(t *testing.T) {
	c := files{
		".github/skills/ship/SKILL.md": "---\nname: ship\ndescription: Use when: releasing\n" +
			"allowed-tools: Bash(git add:*) Read, Edit\n---\nTag\u200b it.\n",
		".github/skills/ship/templates/SKILL.md": "An example.",
		".claude/skills/ship/SKILL.md":           "---\ndescription: Weaker\n---\n",
		".agents/skills/group/bare/skill.md":     "# Tidy imports\nSteps.",
		".github/skills/empty/SKILL.md":          "",
		".github/skills/broken/SKILL.md":         "---\nname: broken\n",
		".claude/skills/broken/SKILL.md":         "---\ndescription: Weaker\n---\n",
		".github/skills/manual/SKILL.md": "---\nname: @a/b\ndescription: By hand\n" +
			"disable-model-invocation: true\n---\n",
	}.load()
	require.Len(t, c.Skills, 3)
	assert.Equal(t, "manual", c.Skills[0].Name)
	assert.False(t, c.Skills[0].Infer)
	assert.Equal(t, Skill{
		Name: "ship", Description: "Use when: releasing", Body: "Tag it.",
		Dir: ".github/skills/ship", File: ".github/skills/ship/SKILL.md",
		AllowedTools: []string{"Bash(git add:*)", "Read", "Edit"},
		Infer:        true, UserInvocable: true,
	}, c.Skills[1])
	assert.Equal(t, "Tidy imports", c.Skills[2].Description)
}

func TestAProfileMayNameASkillInAnyCase(t *testing.T) {
	c := files{
		".github/skills/ship/SKILL.md": "---\ndescription: Releases\n---\nTag it.\n",
		".github/agents/captain.md":    "---\ndescription: Leads\nskills: [Ship]\n---\n",
	}.load()
	assert.Empty(t, c.Diagnostics)
	assert.Equal(t, &c.Skills[0], c.Skill("Ship"))
	assert.Nil(t, c.Skill("sail"))
}

func BenchmarkLoadWithoutConfiguration(b *testing.B) {
	root, err := os.OpenRoot(b.TempDir())
	require.NoError(b, err)
	defer root.Close()
	for b.Loop() {
		Load(root.FS(), Options{Local: true})
	}
}
