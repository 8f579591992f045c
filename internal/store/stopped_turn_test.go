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
			"stopped again":       {since: []task.Fact{stop, resume, stop}},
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

func TestTheNextSessionWaitsBrieflyForAStoppedWorker(t *testing.T) {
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
				assert.True(t, !at.IsZero() && time.Until(at) <= 5*time.Second, "a dead worker only delays it")

				if hasTurn {
					require.NoError(t, stopped.SaveStoppedTurn(t.Context(), info("late")))
				} else {
					require.NoError(t, stopped.FinishWrites(t.Context()))
				}
				next := claim(t, s, id, time.Hour)
				assert.NoError(t, stopped.FinishWrites(t.Context()))
				assert.NoError(t, next.Renew(t.Context(), time.Hour))
			}
		}
	})
}
