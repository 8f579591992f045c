package branch_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/branch/branchtest"
	"github.com/handoff/handoff/internal/task"
)

func TestPruningKeepsOnlyWhatOpenTasksNeed(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	f := branchtest.New(t, map[string]string{"a.txt": "a\n"})
	older := f.Turn(map[string]string{"a.txt": "b\n"}).To
	newest := f.Turn(map[string]string{"a.txt": "c\n"}).To
	mirror := f.Branch().Mirror
	// Listing a tree starts a new git, which has no deleted pack open.
	has := func(tree string) bool {
		_, err := mirror.Files(ctx, tree)
		return err == nil
	}
	pruneIn := func(days int) { require.NoError(t, f.Branches.PruneMirrors(ctx, time.Now().AddDate(0, 0, days))) }

	require.NoError(t, mirror.Upkeep().Prune(ctx, nil, time.Now().Add(-time.Hour)))
	assert.True(t, has(older), "a session may still need what it has just imported")

	pruneIn(2)
	assert.False(t, has(older))
	assert.True(t, has(newest))

	f.Apply(task.StopRequested{}, task.CloseRequested{})
	pruneIn(4)
	assert.False(t, has(newest))
	assert.True(t, has(f.Task().BaseSHA))
}
