package git_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/workspace/git"
)

func (r rig) hunksOf(files map[string]string) (hunks []git.Hunk) {
	r.origin.Commit(files)
	head, err := r.Fetch(r.t.Context(), r.remote, "main")
	require.NoError(r.t, err)
	require.NoError(r.t, r.EachHunk(r.t.Context(), r.base, head, 1, func(h git.Hunk) error {
		hunks = append(hunks, h)
		return nil
	}))
	return hunks
}

func TestHunksKeepOddNamesAndLinesThatLookLikeHeaders(t *testing.T) {
	r := newRig(t)
	assert.Equal(t, []git.Hunk{
		{Path: "a.txt", Line: 1, Before: "one\n", After: "one\n++ b/other\n@@ -1 +9 @@\n"},
		{Path: "b \"é\"\n.txt", Line: 1, After: "\x00two\n"},
		{Path: "c d.txt", Line: 1, After: "three\n"},
	}, r.hunksOf(map[string]string{
		"a.txt": "one\n++ b/other\n@@ -1 +9 @@\n", "b \"é\"\n.txt": "\x00two", "c d.txt": "three\n",
	}))
}

func TestALargeFileComesInSmallOverlappingPieces(t *testing.T) {
	r := newRig(t)
	const lines = 300_000
	longLine := strings.Repeat("x", 3<<20)
	hunks := r.hunksOf(map[string]string{"big.log": strings.Repeat("a line\n", lines) + longLine + "\nlast\n"})

	total := 0
	for _, h := range hunks {
		assert.Less(t, len(h.After), 2<<20)
		total += len(h.After)
	}
	assert.Greater(t, total, lines*len("a line\n")+len(longLine)+(len(hunks)-1)*(100<<10))
	last := hunks[len(hunks)-1]
	assert.True(t, strings.HasSuffix(last.After, "x\nlast\n"))
	assert.Equal(t, lines+1, last.Line)
}
