package store_test

import (
	"io"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

func TestALargeFileCountsOnceItIsWholeAndGoesWithTheCheckpoints(t *testing.T) {
	onBoth(t, func(t *testing.T, s *store.Store) {
		ctx := t.Context()
		id := stoppedWithFiles(t, s).ID
		content := strings.Repeat("\x00é\xff.", 500_000)
		file := store.LargeFile{OID: "abc", Size: int64(len(content))}
		listed := func() []store.LargeFile {
			files, err := s.LargeFiles(ctx, id)
			require.NoError(t, err)
			return files
		}

		require.Error(t, s.SaveLargeFile(ctx, id, file, strings.NewReader(content[:len(content)-1])))
		assert.Empty(t, listed())
		require.NoError(t, s.SaveLargeFile(ctx, id, file, strings.NewReader(content)))
		assert.Equal(t, []store.LargeFile{file}, listed())
		read, err := io.ReadAll(s.OpenLargeFile(ctx, id, file))
		require.NoError(t, err)
		assert.Zero(t, strings.Compare(content, string(read)))

		_, err = s.Apply(ctx, id, task.CloseRequested{})
		require.NoError(t, err)
		require.NoError(t, s.CollectCheckpoints(ctx, time.Now().Add(time.Hour)))
		assert.Empty(t, listed())
	})
}
