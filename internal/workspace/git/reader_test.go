package git_test

import (
	"context"
	"io/fs"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/workspace/git"
)

func TestAnObjectThatWasMissingIsFoundOnceItArrives(t *testing.T) {
	r := newRig(t)
	commit := r.origin.Commit(map[string]string{"b.txt": "two\n"})
	require.False(t, r.Has(t.Context(), commit))
	fetched, err := r.Fetch(t.Context(), r.remote, "main")
	require.NoError(t, err)
	assert.Equal(t, commit, fetched)
	assert.True(t, r.Has(t.Context(), commit))
	assert.False(t, emptyMirror(t).Has(t.Context(), commit), "another mirror has its own objects")
}

func TestComparisonsThatShareAGitStayApart(t *testing.T) {
	r := newRig(t)
	long := strings.Repeat("a line\n", 5000)
	commit := r.origin.Commit(map[string]string{"line\nbreak": long})
	_, err := r.Fetch(t.Context(), r.remote, "main")
	require.NoError(t, err)
	for range 2 {
		patch, truncated, err := r.Diff(t.Context(), r.base, commit, 1<<20)
		require.NoError(t, err)
		assert.False(t, truncated)
		assert.Equal(t, r.origin.Git("diff", "--full-index", r.base, commit)+"\n", string(patch))
		patch, _, err = r.Diff(t.Context(), commit, commit, 1<<20)
		require.NoError(t, err)
		assert.Empty(t, patch)
		paths, err := r.ChangedPaths(t.Context(), r.base, commit)
		require.NoError(t, err)
		assert.Equal(t, []string{"line\nbreak"}, paths)
		_, err = r.ChangedPaths(t.Context(), r.base, strings.Repeat("1", 40))
		assert.Error(t, err)
	}
}

func emptyMirror(t *testing.T) *git.Mirror {
	mirror, err := git.MirrorOf(t.Context(), t.TempDir(), git.Remote{URL: t.TempDir()})
	require.NoError(t, err)
	return mirror
}

func TestAReadThatIsCutShortSpoilsNoOther(t *testing.T) {
	r := newRig(t)
	r.origin.Commit(map[string]string{"large": strings.Repeat("x", 33<<20)})
	commit, err := r.Fetch(t.Context(), r.remote, "main")
	require.NoError(t, err)
	tree := r.Tree(t.Context(), commit)
	_, err = fs.ReadFile(tree, "large")
	require.ErrorIs(t, err, git.ErrTooLarge)

	stopped, stop := context.WithCancel(t.Context())
	stop()
	other := r.Tree(stopped, commit)
	_, _ = fs.ReadFile(other, "a.txt")
	require.ErrorIs(t, other.Err(), context.Canceled)

	content, err := fs.ReadFile(tree, "a.txt")
	require.NoError(t, err)
	assert.Equal(t, "one\n", string(content))
	assert.NoError(t, tree.Err())
}
