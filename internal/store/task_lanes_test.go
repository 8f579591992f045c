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

func TestEarlierTasksAreOrderedMeasuredAndFound(t *testing.T) {
	storetest.Each(t, func(t *testing.T, backend storetest.Backend) {
		db := atSchemaVersion(t, backend.Database, 4)
		ctx := t.Context()
		now := time.Now().UTC()
		exec := func(statement string, values ...any) {
			_, err := db.Exec(statement, values...)
			require.NoError(t, err)
		}
		exec(`INSERT INTO repositories (name_key, document, sealed_credential) VALUES ('acme/shop', '{}', '')`)
		for id, hours := range map[string]time.Duration{"recent": 1, "outage": 2, "older": 5, "ancient": 30} {
			document, err := json.Marshal(task.Task{
				ID:           id,
				Repo:         "acme/shop",
				Title:        "Fix the " + id,
				Prompt:       `See src/cart.go \u0000 parseInvoiceTotal カートの合計を修正する`,
				Requester:    task.Person{ID: 1},
				Phase:        task.NeedsHuman,
				Escalation:   &task.Escalation{Shared: id == "outage"},
				Conversation: task.Conversation{Summary: "\x00"},
				RunOptions:   task.RunOptions{Agent: "writer"},
				BranchState:  task.BranchState{HeadRef: "copilot/tidy"},
				GitHubLinks:  task.GitHubLinks{PullRequest: task.Link{Number: 7}},
				Timestamps:   task.Timestamps{PhaseSince: now.Add(-hours * time.Hour)},
			})
			require.NoError(t, err)
			exec(`INSERT INTO tasks VALUES
				($1, 'acme/shop', 'needs_human', 'failed', -1, NULL, 0, 7, 0, 'copilot/tidy', '', 0, 1, 1, $2)`,
				id, string(document))
		}
		patch := []byte("diff --git a/a b/a\n--- a/a\n+++ b/a\n@@ -1 +1,2 @@\n-old\n+new\n+caf\xe9\n")
		exec(`INSERT INTO diffs VALUES ('ancient', FALSE, $1)`, patch)
		require.NoError(t, db.Close())

		s := storetest.Open(t, backend.Database)
		_, err := s.CreateTask(ctx, task.Task{ID: "new", Repo: "acme/shop", Title: "Fix the new"})
		require.NoError(t, err)
		_, err = s.Apply(ctx, "older", task.CodeOwnersFound{Owners: []string{"@acme/web"}})
		require.NoError(t, err)
		for _, filter := range []store.TaskFilter{
			{}, {Search: "cart tidy #7"}, {Search: "InvoiceTotal 合計"}, {Agent: "writer"},
		} {
			filter.Limit = 10
			queue, err := s.Queue(ctx, filter)
			require.NoError(t, err)
			var ids []string
			for _, each := range queue.Lanes[task.NeedsHumanLane].Tasks {
				ids = append(ids, each.ID)
			}
			require.Equal(t, []string{"ancient", "outage", "older", "recent"}, ids, "an outage counts as a day older")
			assert.Equal(t, task.SizeOf(patch, false), queue.Lanes[task.NeedsHumanLane].Tasks[0].Size)
		}
		found, err := s.CountTasks(ctx, store.TaskFilter{Search: "fix"})
		require.NoError(t, err)
		assert.EqualValues(t, 5, found)
		mine, err := s.CountTasks(ctx, store.TaskFilter{Owner: task.Person{ID: 1}})
		require.NoError(t, err)
		assert.EqualValues(t, 3, mine)
		facets, err := s.Facets(ctx, nil)
		require.NoError(t, err)
		assert.Equal(t, [][]string{{"writer"}, {"acme/web"}}, [][]string{facets.Agents, facets.Teams})
		assert.True(t, facets.HasOwner(task.Person{ID: 1}))
		assert.False(t, facets.HasOwner(task.Person{ID: 2}))
	})
}
