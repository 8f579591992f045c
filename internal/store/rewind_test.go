package store_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

// stoppedWithFiles returns a stopped task that has one checkpoint, and nothing left to publish.
func stoppedWithFiles(t *testing.T, s *store.Store) task.Task {
	id := create(t, s).ID
	lease := claim(t, s, id, time.Minute)
	for _, progress := range []store.Progress{
		{Fact: task.Started{}},
		{Fact: task.Prepared{BaseSHA: "base"}, Checkpoint: &store.Checkpoint{Turn: 1, Tree: "tree"}},
		{Fact: task.StopRequested{}},
	} {
		_, err := lease.Save(t.Context(), progress)
		require.NoError(t, err)
	}
	require.NoError(t, lease.FinishWrites(t.Context()))
	syncing, err := s.Claim(t.Context(), store.Job{Kind: store.SyncJob, Subject: id}, time.Minute)
	require.NoError(t, err)
	pending, err := s.Publications(t.Context(), id)
	require.NoError(t, err)
	for _, intent := range pending {
		require.NoError(t, syncing.FinishPublication(t.Context(), intent))
	}
	stopped, err := s.Task(t.Context(), id)
	require.NoError(t, err)
	return stopped
}

func countCheckpoints(t *testing.T, s *store.Store, id string) int {
	all, err := s.Checkpoints(t.Context(), id)
	require.NoError(t, err)
	return len(all)
}

func TestOfRewindsAtOnceOnlyOneIsStored(t *testing.T) {
	onBoth(t, func(t *testing.T, s *store.Store) {
		seen := stoppedWithFiles(t, s)
		assert.Equal(t, 1, race(t, task.ErrStale, func(int) error {
			_, err := s.Revise(t.Context(), seen.ID, store.Revision{
				Checkpoints: []store.Checkpoint{{Turn: store.RestoredTurn, Tree: "earlier"}},
				Fact:        task.Rewound{Restoration: task.Restoration{UpdatedAt: seen.UpdatedAt}},
			})
			return err
		}))
		assert.Equal(t, 2, countCheckpoints(t, s, seen.ID))
	})
}

func TestOnlyCheckpointsOfTasksThatEndedBeforeTheCutoffAreCollected(t *testing.T) {
	onBoth(t, func(t *testing.T, s *store.Store) {
		idle := stoppedWithFiles(t, s)
		over := stoppedWithFiles(t, s)
		over, err := s.Apply(t.Context(), over.ID, task.CloseRequested{})
		require.NoError(t, err)
		logged, err := s.LastSeq(t.Context(), over.ID)
		require.NoError(t, err)

		require.NoError(t, s.CollectCheckpoints(t.Context(), over.PhaseSince.Add(-time.Nanosecond)))
		assert.Equal(t, 1, countCheckpoints(t, s, over.ID))
		require.NoError(t, s.CollectCheckpoints(t.Context(), time.Now().Add(time.Hour)))
		assert.Zero(t, countCheckpoints(t, s, over.ID))
		assert.Equal(t, 1, countCheckpoints(t, s, idle.ID))
		log, err := s.Events(t.Context(), over.ID, 0, -1)
		require.NoError(t, err)
		assert.Len(t, log, int(logged)+1)
	})
}
