package store_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

func TestOnlyAStopAdmitsALateTurnAndOnlyOnce(t *testing.T) {
	onBoth(t, func(t *testing.T, s *store.Store) {
		stop := task.StopRequested{}
		resume := task.RetryRequested{}
		for name, c := range map[string]struct {
			expires, kept bool
			since         []task.Fact
		}{
			"stopped":             {kept: true, since: []task.Fact{stop}},
			"running":             {},
			"continued":           {kept: true, since: []task.Fact{stop, resume}},
			"expired":             {expires: true},
			"stopped again":       {kept: true, since: []task.Fact{stop, resume, stop}},
			"closed":              {since: []task.Fact{stop, task.CloseRequested{}}},
			"expired and stopped": {expires: true, since: []task.Fact{stop}},
		} {
			id := create(t, s).ID
			lease := claim(t, s, id, time.Hour)
			if c.expires {
				require.NoError(t, lease.Renew(t.Context(), -time.Hour))
				_, err := s.ExpireLeases(t.Context())
				require.NoError(t, err)
			}
			for _, fact := range c.since {
				_, err := s.Apply(t.Context(), id, fact)
				require.NoError(t, err, name)
			}
			turn := info("late")
			turn.Checkpoint = &store.Checkpoint{Turn: 1, Tree: "tree"}
			assert.Equal(t, c.kept, lease.SaveStoppedTurn(t.Context(), turn) == nil, name)
			assert.True(t, store.Superseded(lease.SaveStoppedTurn(t.Context(), turn)), name)
			stored, err := s.Checkpoints(t.Context(), id)
			require.NoError(t, err)
			assert.Equal(t, c.kept, len(stored) == 1, name)
		}
	})
}

func TestTheNextSessionWaitsForAStoppedWorkerThatRenews(t *testing.T) {
	onBoth(t, func(t *testing.T, s *store.Store) {
		message := task.MessageReceived{Message: task.Message{Author: "ada", Text: "Go on"}}
		for _, resume := range []task.Fact{task.RetryRequested{}, message} {
			for _, hasTurn := range []bool{true, false} {
				id := create(t, s).ID
				stopped := claim(t, s, id, time.Hour)
				for _, fact := range []task.Fact{task.StopRequested{}, resume} {
					_, err := s.Apply(t.Context(), id, fact)
					require.NoError(t, err)
				}
				_, err := s.Claim(t.Context(), stopped.Job, time.Hour)
				require.ErrorIs(t, err, store.ErrNotDue)
				due, at, err := s.DispatchSessions(t.Context(), offerOf(9, store.Caps{}))
				require.NoError(t, err)
				assert.Empty(t, due)
				assert.WithinDuration(t, time.Now().Add(time.Hour), at, time.Minute, "a dead worker costs one lease")
				require.NoError(t, stopped.RenewAfterStop(t.Context(), 2*time.Hour))
				_, at, err = s.DispatchSessions(t.Context(), offerOf(9, store.Caps{}))
				require.NoError(t, err)
				assert.WithinDuration(t, time.Now().Add(2*time.Hour), at, time.Minute)

				if hasTurn {
					require.NoError(t, stopped.SaveStoppedTurn(t.Context(), info("late")))
				} else {
					require.NoError(t, stopped.FinishWrites(t.Context()))
				}
				next := claim(t, s, id, time.Hour)
				assert.NoError(t, stopped.FinishWrites(t.Context()))
				assert.ErrorIs(t, stopped.RenewAfterStop(t.Context(), time.Hour), store.ErrLeaseLost)
				assert.NoError(t, next.Renew(t.Context(), time.Hour))
			}
		}
	})
}

func TestARevisionWaitsForAStoppedWorkerAndThenShutsItOut(t *testing.T) {
	onBoth(t, func(t *testing.T, s *store.Store) {
		id := create(t, s).ID
		stopped := claim(t, s, id, time.Hour)
		_, err := s.Apply(t.Context(), id, task.StopRequested{})
		require.NoError(t, err)
		revision := store.Revision{Fact: task.TurnKept{}}
		_, err = s.Revise(t.Context(), id, revision)
		require.ErrorIs(t, err, task.ErrStale)

		require.NoError(t, stopped.RenewAfterStop(t.Context(), 10*time.Millisecond))
		require.NoError(t, s.AwaitStoppedWorker(t.Context(), id))
		_, err = s.Revise(t.Context(), id, revision)
		require.NoError(t, err)
		assert.ErrorIs(t, stopped.SaveStoppedTurn(t.Context(), info("late")), store.ErrLeaseLost)
	})
}
