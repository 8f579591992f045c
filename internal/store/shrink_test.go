package store_test

import (
	"database/sql"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/store/storetest"
	"github.com/handoff/handoff/internal/task"
)

const largePack = 12 << 20

func fileSize(t *testing.T, path string) int {
	info, err := os.Stat(path)
	require.NoError(t, err)
	return int(info.Size())
}

func TestTheFileShrinksWhenCheckpointsExpire(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	path := filepath.Join(t.TempDir(), "handoff.db")
	s := storetest.Open(t, path)
	_, err := s.SaveRepository(ctx, store.Repository{Name: "acme/shop"})
	require.NoError(t, err)
	_, err = s.CreateTask(ctx, task.Task{ID: "large", Repo: "acme/shop"})
	require.NoError(t, err)
	_, err = s.Revise(ctx, "large", store.Revision{
		Checkpoints: []store.Checkpoint{{Turn: 1, Tree: "tree", Pack: make([]byte, largePack)}},
		Fact:        task.PullRequestEnded{Merged: true},
	})
	require.NoError(t, err)
	require.NoError(t, s.Shrink(ctx))
	require.Greater(t, fileSize(t, path), largePack)

	require.NoError(t, s.CollectCheckpoints(ctx, time.Now()))
	require.NoError(t, s.Shrink(ctx))

	assert.Less(t, fileSize(t, path), largePack/10)
}

func TestAnOlderFileWithMuchFreeSpaceIsCompactedWhenItOpens(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "handoff.db")
	old, err := sql.Open("sqlite", path)
	require.NoError(t, err)
	_, err = old.Exec("CREATE TABLE filler AS SELECT zeroblob(?); DROP TABLE filler", largePack)
	require.NoError(t, err)
	require.NoError(t, old.Close())
	require.Greater(t, fileSize(t, path), largePack)

	storetest.Open(t, path)

	assert.Less(t, fileSize(t, path), largePack/10)
}
