package git_test

import (
	"context"
	"errors"
	"io"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/workspace/git"
	"github.com/handoff/handoff/internal/workspace/git/gittest"
)

func TestNothingOfARefusedPackEntersTheMirror(t *testing.T) {
	t.Parallel()
	source := gittest.New(t, map[string]string{"a.txt": "a\n"})
	mirror, err := git.MirrorOf(t.Context(), filepath.Join(t.TempDir(), "a:é"), git.Remote{URL: source.Dir})
	require.NoError(t, err)
	errRefused := errors.New("refused")
	var screened map[string]bool
	turn := func(text string) (string, error) {
		source.Write(map[string]string{"dir/b.txt": text})
		source.Git("add", "--all")
		tree := source.Git("write-tree")
		pack := source.Pack(tree)
		screened, err = mirror.ImportScreened(t.Context(), pack, func(_ context.Context, r io.Reader) error {
			content, err := io.ReadAll(r)
			if strings.Contains(string(content), "forbidden") {
				return errRefused
			}
			return err
		})
		return tree, err
	}

	_, err = turn("forbidden\n")
	require.ErrorIs(t, err, errRefused)
	for _, pattern := range []string{"??/*", "../quarantine-*"} {
		left, err := filepath.Glob(filepath.Join(mirror.ObjectsDir(), pattern))
		require.NoError(t, err)
		assert.Empty(t, left)
	}

	for _, text := range []string{"fine\n", "also fine\n"} {
		tree, err := turn(text)
		require.NoError(t, err)
		files, err := mirror.Files(t.Context(), tree)
		require.NoError(t, err)
		assert.True(t, mirror.HasAll(t.Context(), []string{files["dir/b.txt"].ID}))
		assert.True(t, screened[files["dir/b.txt"].ID])
		assert.Equal(t, text == "fine\n", screened[files["a.txt"].ID], "only the first pack brings that file")
	}
}
