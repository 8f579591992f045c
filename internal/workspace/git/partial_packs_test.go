package git_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gofrs/flock"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/workspace/git"
)

func plantPartialPack(t *testing.T, m *git.Mirror) string {
	partial := filepath.Join(m.ObjectsDir(), "pack", "tmp_pack_a1B2c3")
	require.NoError(t, os.WriteFile(partial, []byte("PACK"), 0o444))
	return partial
}

func TestAFailedFetchLeavesNoPartialPack(t *testing.T) {
	r := newRig(t)
	partial := plantPartialPack(t, r.Mirror)
	_, err := r.Fetch(t.Context(), git.Remote{URL: t.TempDir()}, "main")
	require.Error(t, err)
	assert.NoFileExists(t, partial)
	assert.True(t, r.Has(t.Context(), r.base))
}

func TestPartialPacksAreRemovedUnlessAFetchIsRunning(t *testing.T) {
	dataDir := filepath.Join(t.TempDir(), "data [1]")
	mirrorIn := func(dir, url string) *git.Mirror {
		m, err := git.MirrorOf(t.Context(), filepath.Join(dataDir, dir), git.Remote{URL: url})
		require.NoError(t, err)
		return m
	}
	left := plantPartialPack(t, mirrorIn(".", "/a"))
	ofSubmodule := plantPartialPack(t, mirrorIn("submodules/public", "/a"))
	busy := mirrorIn(".", "/b")
	growing := plantPartialPack(t, busy)
	lock := flock.New(strings.TrimSuffix(busy.ObjectsDir(), "/objects") + ".lock")
	require.NoError(t, lock.Lock())
	defer lock.Close()

	require.NoError(t, git.RemovePartialPacks(dataDir))
	assert.NoFileExists(t, left)
	assert.NoFileExists(t, ofSubmodule)
	assert.FileExists(t, growing)
}
