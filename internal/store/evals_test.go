package store_test

import (
	"slices"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/eval"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

func TestAnEvalsTaskIsNeitherListedNorFoundWithTheBaselines(t *testing.T) {
	onBoth(t, func(t *testing.T, s *store.Store) {
		baseline, trial := draft(), draft()
		baseline.Mode = task.ModeBaseline
		trial.Trial.Run = uuid.NewString()
		for _, d := range []task.Task{baseline, trial} {
			_, err := s.CreateTask(t.Context(), d)
			require.NoError(t, err)
		}

		found, err := s.Tasks(t.Context(), store.TaskFilter{Lane: task.NoLane, Limit: 10})
		require.NoError(t, err)
		require.Len(t, found, 1)
		assert.Equal(t, baseline.ID, found[0].ID)
		listed, err := s.CountTasks(t.Context(), store.TaskFilter{Listed: true})
		require.NoError(t, err)
		assert.Zero(t, listed)
	})
}

func TestAnEvalThatWaitsForAWorkerIsInTheBacklog(t *testing.T) {
	onBoth(t, func(t *testing.T, s *store.Store) {
		require.NoError(t, s.CreateEvalRun(t.Context(), eval.Run{ID: uuid.NewString(), Repo: "Acme/Shop"}))
		backlogs, err := s.Backlogs(t.Context())
		require.NoError(t, err)
		assert.True(t, slices.ContainsFunc(backlogs,
			func(b store.Backlog) bool { return b.Kind == store.EvalJob && b.Jobs == 1 }))
	})
}
