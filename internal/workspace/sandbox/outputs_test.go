package sandbox

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOutputsAreRegularFilesInsideTheWorkingDirectory(t *testing.T) {
	outside := filepath.Join(t.TempDir(), "file")
	t.Chdir(t.TempDir())
	require.NoError(t, os.WriteFile(outside, []byte("outside"), 0o600))
	require.NoError(t, os.WriteFile("report", []byte("inside"), 0o600))
	require.NoError(t, os.Symlink(filepath.Dir(outside), "folder"))
	require.NoError(t, os.Symlink("report", "link"))
	require.NoError(t, syscall.Mkfifo("pipe", 0o600))

	content, _ := builtinOutput(t, ReadOutput, "", "report", "2")
	assert.Equal(t, "in", content)
	for _, path := range []string{"folder/file", "link", "pipe", "missing", outside} {
		content, exit := builtinOutput(t, ReadOutput, "", path, "100")
		assert.Empty(t, content, path)
		assert.Equal(t, 1, exit.Code, path)
	}
	for path, code := range map[string]int{"report": 0, "missing/report": 0, "folder/file": 1} {
		_, exit := builtinOutput(t, RemoveOutput, "", path)
		assert.Equal(t, code, exit.Code, path)
	}
	assert.NoFileExists(t, "report")
	assert.FileExists(t, outside)
}
