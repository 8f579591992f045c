package store_test

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/store/storetest"
	"github.com/handoff/handoff/internal/task"
)

func TestARevertIsNoFurtherMerge(t *testing.T) {
	storetest.Each(t, func(t *testing.T, backend storetest.Backend) {
		ctx := t.Context()
		now := time.Now()
		db := atSchemaVersion(t, backend.Database, 12)
		exec := func(statement string, values ...any) {
			_, err := db.Exec(statement, values...)
			require.NoError(t, err)
		}
		exec(`INSERT INTO repositories (name_key, document, sealed_credential) VALUES ('acme/shop', '{}', '')`)
		for id, reverts := range map[string]string{"original": "", "revert": "original"} {
			stored := task.Task{ID: id, Repo: "acme/shop", Phase: task.Merged}
			stored.Reverts = reverts
			stored.HeadSHA = "c1"
			stored.PushedSHA = "c1"
			stored.CreatedAt = now
			document, err := json.Marshal(stored)
			require.NoError(t, err)
			exec(`INSERT INTO tasks (id, repo_key, phase, state, creator_id, issue, pull_request, report_issue,
				head_ref, head_sha, last_seq, created_at, updated_at, document, owners)
				VALUES ($1, 'acme/shop', 'merged', 'completed', -1, 0, 0, 0, '', '', 0, 1, 1, $2, ' #-1 ')`,
				id, string(document))
			exec(`INSERT INTO outcomes VALUES ($1, $2, 'acme/shop', '', '', 'merged', NULL, 0, 0, 0, 0, '', FALSE)`,
				now.UnixMilli(), id)
		}
		require.NoError(t, db.Close())

		s := storetest.Open(t, backend.Database)
		check := func(revertedBy string, reverted, reverts int64) {
			t.Helper()
			original, err := s.Task(ctx, "original")
			require.NoError(t, err)
			assert.Equal(t, revertedBy, original.RevertedBy)
			insights, err := s.Insights(ctx, store.InsightFilter{
				Since: now.Add(-time.Hour), Until: now.Add(time.Hour), Step: time.Hour, By: store.ByRepository,
			})
			require.NoError(t, err)
			total := insights.Total
			assert.Equal(t, []int64{1, 1, reverted, reverts},
				[]int64{total.Proposed, total.Merged, total.Reverted, total.Reverts})
		}
		mergeRevert := func(id, of string) {
			draft := task.Task{ID: id, Repo: "acme/shop"}
			draft.Reverts = of
			draft.HeadSHA = "c2"
			draft.PushedSHA = "c2"
			_, err := s.CreateTask(ctx, draft)
			require.NoError(t, err)
			_, err = s.Apply(ctx, id, task.PullRequestEnded{Merged: true})
			require.NoError(t, err)
		}
		check("revert", 1, 1)
		mergeRevert("restore", "revert")
		check("", 0, 2)
		mergeRevert("again", "original")
		check("again", 1, 3)
		mergeRevert("orphan", "deleted")
		check("again", 1, 4)
	})
}
