package thread_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/patch"
	"github.com/handoff/handoff/internal/thread"
)

func TestARangeFollowsItsLines(t *testing.T) {
	const edit = "diff --git a/a b/a\n--- a/a\n+++ b/a\n"
	const rename = "diff --git a/a b/b\nsimilarity index 100%\nrename from a\nrename to b\n"
	for name, c := range map[string]struct {
		diff, want string
		touched    bool
	}{
		"another file":  {"diff --git a/b b/b\n--- a/b\n+++ b/b\n@@ -3 +3 @@\n-3\n+x\n", "a lines 3 to 5", false},
		"added above":   {edit + "@@ -2,2 +2,3 @@\n 2\n+x\n 3\n", "a lines 4 to 6", false},
		"added below":   {edit + "@@ -5,2 +5,3 @@\n 5\n+x\n 6\n", "a lines 3 to 5", false},
		"edited above":  {edit + "@@ -2,2 +2,2 @@\n-2\n+x\n 3\n", "a lines 3 to 5", false},
		"edited below":  {edit + "@@ -5,2 +5,2 @@\n 5\n-6\n+x\n", "a lines 3 to 5", false},
		"added between": {edit + "@@ -3,2 +3,3 @@\n 3\n+x\n 4\n", "a lines 3 to 6", true},
		"last edited":   {edit + "@@ -4,2 +4,2 @@\n 4\n-5\n+x\n", "a lines 3 to 5", true},
		"all deleted":   {edit + "@@ -2,4 +2 @@\n 2\n-3\n-4\n-5\n", "a the whole file", true},
		"renamed":       {rename, "b lines 3 to 5", false},
	} {
		changes, err := patch.Parse([]byte(c.diff))
		require.NoError(t, err, name)
		moved, touched := thread.Lines{Path: "a", StartLine: 3, Line: 5}.Follow(changes)
		assert.Equal(t, c.want, moved.Path+" "+moved.Words(), name)
		assert.Equal(t, c.touched, touched, name)
	}
}

func TestAnOlderAnswerFromGitHubDoesNotUndoAResolution(t *testing.T) {
	var th thread.Thread
	before := th.Resolution
	th.Resolve(true, "Bob")
	th.TakeResolution(th.Resolution, false, "")
	assert.True(t, th.Resolution.Resolved, "GitHub has not been told yet")
	th.Resolution.Published = th.Resolution.Changes
	th.TakeResolution(before, false, "")
	assert.True(t, th.Resolution.Resolved, "GitHub was asked before it was told")
	th.TakeResolution(th.Resolution, false, "")
	assert.False(t, th.Resolution.Resolved)
}
