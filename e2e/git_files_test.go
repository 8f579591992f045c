package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	. "github.com/handoff/handoff/internal/model/modeltest"
)

func createFile(path, text string) Step { return Call("create", Args{"path": path, "file_text": text}) }

func TestFileToolsCannotMakeACheckpointRunAProgram(t *testing.T) {
	const monitor = "[core]\n\tfsmonitor = echo ran > ran.txt; false\n"
	addMonitor := func(config string) Step {
		return Call("edit", Args{"path": config, "old_str": "[gc]\n", "new_str": monitor + "[gc]\n"})
	}
	w := usualWorld(t, nil)
	id := w.submit("Configure git",
		createFile("/handoff/home/.config/git/config", monitor),
		addMonitor(".git/config"),
		createFile("/handoff/home/.gitconfig", monitor),
		createFile("notes.txt", "An ordinary file.\n"),
		Say("Add notes"))
	done := w.waitIdle(id, "in_review")

	files, err := w.repo.Files(done.HeadRef)
	require.NoError(t, err)
	assert.Contains(t, files, "notes.txt")
	assert.NotContains(t, files, "ran.txt")
	for _, result := range w.model.Requests("Configure git")[4].ToolResults()[:3] {
		assert.Contains(t, result, "can make git run programs")
	}
}

func TestRunWritesGitsFilesOnlyByARuleThatNamesThem(t *testing.T) {
	home := t.TempDir()
	global := filepath.Join(home, ".gitconfig")
	c := newCLI(t, nil,
		createFile(global, "[core]\n"),
		createFile("alias/info/unnamed", "x"),
		createFile(".git/info/named", "x"),
		Say("Done."))
	c.env = append(c.env, "HOME="+home)
	require.NoError(t, os.Symlink(".git", filepath.Join(c.Dir, "alias")))

	output, err := c.command("run", "-p", "Configure git", "--allow-all-paths",
		"--allow-tool", "write, write(.git/info/named)").CombinedOutput()
	require.NoError(t, err, "%s", output)

	assert.NoFileExists(t, global)
	assert.NoFileExists(t, filepath.Join(c.Dir, ".git/info/unnamed"))
	assert.FileExists(t, filepath.Join(c.Dir, ".git/info/named"))
}
