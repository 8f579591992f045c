package e2e

import (
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	. "github.com/handoff/handoff/internal/model/modeltest"
)

func TestALocalRunIsPreviewedRewoundUndoneAndContinued(t *testing.T) {
	var shared atomic.Pointer[cli]
	edited := Func(func(Request) Step {
		shared.Load().Write(map[string]string{"during.txt": "a person's, while the model replies"})
		return Bash("echo two > a.txt; echo two > b.txt; rm gone.txt; echo log > out.log")
	})
	c := newCLI(t, map[string]string{".gitignore": "*.log\n", "gone.txt": "untracked"}, Bash("echo one > a.txt"),
		edited, Say("Done."))
	shared.Store(c)
	require.Zero(t, c.run("run", "-p", "Write", "--allow-all-tools").code)
	c.Write(map[string]string{"b.txt": "mine"})
	index := c.read(".git/index")

	preview := c.run("rewind", "--before-turn", "2", "--dry-run")
	assert.Contains(t, preview.stdout, "-two\n+one\n", preview.stderr)
	assert.Contains(t, preview.stdout, "Files that git ignores are left out")
	assert.Equal(t, "two\n", c.read("a.txt"))

	rewound := c.run("rewind", "--before-turn", "2", "--json")
	assert.Contains(t, rewound.stdout,
		`"restored":["a.txt","gone.txt"],"skipped":[{"path":"b.txt","reason":"user_modified"}],`+
			`"warning":"An edit of yours`)
	assert.Equal(t, []string{"one\n", "mine", "untracked", "log\n"},
		[]string{c.read("a.txt"), c.read("b.txt"), c.read("gone.txt"), c.read("out.log")})
	assert.Contains(t, c.run("rewind", "--list").stdout, "Done. (rewound)")

	require.Zero(t, c.run("rewind", "--undo").code)
	assert.NoFileExists(t, filepath.Join(c.Dir, "gone.txt"))
	assert.Contains(t, c.run("rewind", "--undo").stderr, "no rewind to undo")
	assert.Equal(t, index, c.read(".git/index"))

	require.Zero(t, c.run("rewind", "--before-turn", "2", "--conversation-only").code)
	c.model.Script("", Say("Again."), Say("Again."))
	assert.Equal(t, "Again.\n", c.run("run", "--continue").stdout)
	assert.Contains(t, string(c.lastRequest().Body), "kept the files")
	assert.NotContains(t, string(c.lastRequest().Body), "echo two")
}

func TestWhatALocalRewindReplacedComesBackAfterLaterRuns(t *testing.T) {
	c := newCLI(t, map[string]string{"a.txt": "old", "b.txt": "old"}, Call("edit",
		map[string]any{"path": "a.txt", "old_str": "old", "new_str": "edited"}),
		Bash("echo mine too > b.txt"), Say("Done."))
	require.Zero(t, c.run("run", "-p", "Write", "--allow-all-tools").code)
	assert.Contains(t, c.run("rewind", "--recover", t.TempDir()).stderr, "no rewind has replaced a file")
	require.Zero(t, c.run("rewind", "--before-turn", "1").code)
	require.Equal(t, []string{"old", "old"}, []string{c.read("a.txt"), c.read("b.txt")})
	c.model.Script("", Say("Again."), Say("Again."))
	require.Zero(t, c.run("run", "--continue", "-p", "Go on").code)
	require.Zero(t, c.run("run", "-p", "Another session").code)
	c.Write(map[string]string{"b.txt": "newer"})

	undone := c.run("rewind", "--undo")
	assert.Contains(t, undone.stdout, "The conversation stays as it is", undone.stderr)
	assert.Contains(t, undone.stdout, "--recover")
	assert.Equal(t, []string{"edited", "newer"}, []string{c.read("a.txt"), c.read("b.txt")})
	assert.Contains(t, c.run("rewind", "--undo").stderr, "no rewind to undo")

	assert.Contains(t, c.run("rewind", "--recover", c.Dir).stderr, "name a new folder")
	require.Zero(t, c.run("rewind", "--recover", filepath.Join(c.Dir, "back")).code)
	copies, _ := filepath.Glob(filepath.Join(c.Dir, "back", "001-*", "b.txt"))
	require.Len(t, copies, 1)
	assert.Equal(t, "mine too\n", c.read(strings.TrimPrefix(copies[0], c.Dir)))
}

func TestALocalRewindLeavesWhatAnUndoBroughtBackAndWarnsOnlyOfCommands(t *testing.T) {
	const warning = "--undo and --recover bring it back"
	c := newCLI(t, map[string]string{"a.txt": "old", "b.txt": "old"}, Bash("echo mine > a.txt"), Say("Done."))
	require.Zero(t, c.run("run", "-p", "Write", "--allow-all-tools").code)
	assert.Contains(t, c.run("rewind", "--before-turn", "1").stdout, warning)
	c.model.Script("", Call("edit", map[string]any{"path": "b.txt", "old_str": "old", "new_str": "edited"}),
		Say("Again."))
	require.Zero(t, c.run("run", "--continue", "-p", "Go on", "--allow-all-tools").code)
	assert.NotContains(t, c.run("rewind", "--undo").stdout, warning)

	assert.Contains(t, c.run("rewind", "--before-turn", "4", "--json").stdout, `"restored":[],"skipped":[]}`)
	assert.NotContains(t, c.run("rewind", "--before-turn", "3").stdout, warning)
	assert.Equal(t, []string{"mine\n", "old"}, []string{c.read("a.txt"), c.read("b.txt")})
}
