package sandbox

import (
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func builtinOutput(t *testing.T, name Builtin, input string, args ...string) (string, Exit) {
	var output strings.Builder
	exit := runBuiltin(t.Context(), Command{Builtin: name, Stdin: []byte(input), Args: args}, &output)
	return output.String(), exit
}

func TestListingsPassOverWhatIsMissingOrSkipped(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, os.MkdirAll("dir/skipped", 0o755))
	require.NoError(t, os.WriteFile("dir/a b\n", []byte("four"), 0o644))
	require.NoError(t, os.WriteFile("dir/skipped/c", nil, 0o644))

	sizes, _ := builtinOutput(t, ListSizes, "gone\x00dir/a b\n\x00")
	assert.Equal(t, "4 dir/a b\n\x00", sizes)

	before, exit := builtinOutput(t, ListFiles, "gone\x00dir\x00", "dir/skipped")
	assert.Zero(t, exit)
	assert.Regexp(t, "^4 [0-9:]+ dir/a b\n\x00$", before)

	require.NoError(t, os.WriteFile("new", []byte("five"), 0o644))
	require.NoError(t, os.Rename("new", "dir/a b\n"))
	after, _ := builtinOutput(t, ListFiles, "dir\x00", "dir/skipped")
	assert.NotEqual(t, before, after)
}

func TestACopyOfTheIndexKeepsItsTimeAndIsUnlocked(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, name := range []string{"index", "copy", "copy.lock"} {
		require.NoError(t, os.WriteFile(name, []byte(name), 0o444))
	}
	written := time.Now().Add(-time.Hour).Truncate(time.Second)
	require.NoError(t, os.Chtimes("index", written, written))

	_, exit := builtinOutput(t, CopyIndex, "", "index", "copy")

	require.Zero(t, exit)
	content, err := os.ReadFile("copy")
	require.NoError(t, err)
	assert.Equal(t, "index", string(content))
	info, err := os.Stat("copy")
	require.NoError(t, err)
	assert.WithinDuration(t, written, info.ModTime(), 0)
	assert.NoFileExists(t, "copy.lock")

	require.NoError(t, syscall.Mkfifo("pipe", 0o644))
	_, exit = builtinOutput(t, CopyIndex, "", "pipe", "copy")
	assert.Equal(t, Exit{Code: 1, Stderr: "pipe is not a file"}, exit)
}
