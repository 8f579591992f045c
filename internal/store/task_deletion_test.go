package store_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

func TestDeletionKnowsEveryTableOfATask(t *testing.T) {
	onBoth(t, func(t *testing.T, s *store.Store) {
		kept := []string{"audit_log", "outcomes", "escalations"}
		assert.ElementsMatch(t, append(kept, store.TaskTables...), s.TablesWithTaskID(t), "add the table to taskTables")
	})
}

func TestADeletedTaskLeavesOnlyItsCostAndItsAuditEntries(t *testing.T) {
	onBoth(t, func(t *testing.T, s *store.Store) {
		ctx := t.Context()
		other := create(t, s)
		doomed := draft()
		doomed.Prompt = "zebra"
		issue := store.IssueRef{Repo: doomed.Repo, Number: 1}
		require.NoError(t, s.HandleTrigger(ctx, issue, "opened", store.Outcome{Start: &doomed}))
		lease := claim(t, s, doomed.ID, time.Hour)
		_, err := lease.Save(ctx, store.Progress{
			Events: []event.Event{event.New(event.Usage{InputTokens: 7})},
			Diff:   &store.Diff{Patch: []byte("diff")},
		})
		require.NoError(t, err)

		_, err = s.DeleteTask(ctx, doomed.ID)
		require.ErrorIs(t, err, task.ErrStale, "it is running")
		_, err = s.Apply(ctx, doomed.ID, task.StopRequested{By: "Ada"})
		require.NoError(t, err)
		_, err = s.DeleteTask(ctx, doomed.ID)
		require.NoError(t, err)

		_, err = s.DeleteTask(ctx, doomed.ID)
		require.ErrorIs(t, err, store.ErrNotFound)
		_, err = lease.Save(ctx, info("late"))
		require.ErrorIs(t, err, store.ErrLeaseLost)
		require.NoError(t, lease.FinishWrites(ctx))
		require.ErrorIs(t, s.HandleTrigger(ctx, issue, "opened", store.Outcome{Start: &doomed}), store.ErrDuplicate)
		_, err = s.Task(ctx, other.ID)
		require.NoError(t, err)

		create(t, s)
		found, err := s.Queue(ctx, store.TaskFilter{Search: "zebra", Limit: 10})
		require.NoError(t, err)
		for _, page := range found.Lanes {
			assert.Empty(t, page.Tasks, "a later task does not inherit its words")
		}
		spent, err := s.Spent(ctx, store.Instance, time.Now())
		require.NoError(t, err)
		assert.EqualValues(t, 7, spent.Tokens)
		entries, err := s.AuditPage(ctx, store.AuditFilter{TaskID: doomed.ID}, 1)
		require.NoError(t, err)
		assert.Equal(t, "task.deleted", entries[0].Action)
	})
}

func TestDeletingAnEvalsTaskAddsNothingToInsights(t *testing.T) {
	onBoth(t, func(t *testing.T, s *store.Store) {
		attempt := draft()
		attempt.Trial = task.Trial{Run: "run"}
		created, err := s.CreateTask(t.Context(), attempt)
		require.NoError(t, err)
		applyAll(t, s, created.ID, task.StopRequested{})
		_, err = s.DeleteTask(t.Context(), created.ID)
		require.NoError(t, err)

		got, err := s.Insights(t.Context(), around(created.CreatedAt, store.ByAgent))
		require.NoError(t, err)
		assert.Zero(t, got.Total.Tasks)
	})
}

func TestAnAutomationForgetsItsDeletedTask(t *testing.T) {
	onBoth(t, func(t *testing.T, s *store.Store) {
		ctx := t.Context()
		last := draft()
		a, err := s.SaveAutomation(ctx, store.Automation{ID: "a", Repo: last.Repo})
		require.NoError(t, err)
		_, err = s.RecordRun(ctx, a, time.Time{}, &last, "")
		require.NoError(t, err)
		_, err = s.Apply(ctx, last.ID, task.StopRequested{By: "Ada"})
		require.NoError(t, err)
		_, err = s.DeleteTask(ctx, last.ID)
		require.NoError(t, err)
		a, err = s.Automation(ctx, "a")
		require.NoError(t, err)
		assert.Empty(t, a.LastTaskID)
	})
}
