package store_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

func offerBy(worker string, caps store.Caps) store.Offer {
	offer := offerOf(9, caps)
	offer.Worker = worker
	offer.PrivateQueue = "only " + worker
	offer.Queues = append(offer.Queues, offer.PrivateQueue)
	return offer
}

// resumedPreferring creates a task whose next session is due, and prefers a worker.
func resumedPreferring(t *testing.T, s *store.Store, worker string) {
	id := create(t, s).ID
	lease := claim(t, s, id, time.Hour)
	applyAll(t, s, id, task.StopRequested{}, task.RetryRequested{})
	require.NoError(t, lease.Prefer(t.Context(), worker))
	require.NoError(t, lease.FinishWrites(t.Context()))
	require.ErrorIs(t, lease.Prefer(t.Context(), "late"), store.ErrLeaseLost)
	applyAll(t, s, id, task.StopRequested{}, task.RetryRequested{})
}

func TestASessionGoesToTheWorkerThatItPrefersWithinTheCaps(t *testing.T) {
	onBoth(t, func(t *testing.T, s *store.Store) {
		resumedPreferring(t, s, "a")
		resumedPreferring(t, s, "a")
		caps := store.Caps{PerRepository: 1}
		jobs := dispatch(t, s, offerBy("a", caps))
		require.Len(t, jobs, 1)
		assert.Equal(t, "only a", jobs[0].Queue)
		assert.Empty(t, dispatch(t, s, offerBy("a", caps)), "a session in a private queue counts against the cap")
	})
}

func TestAnotherWorkerTakesASessionThatItsPreferredWorkerLeaves(t *testing.T) {
	onBoth(t, func(t *testing.T, s *store.Store) {
		began := time.Now()
		resumedPreferring(t, s, "dead")
		var jobs []store.Job
		require.Eventually(t, func() bool {
			jobs = dispatch(t, s, offerBy("b", store.Caps{}))
			return len(jobs) > 0
		}, time.Minute, 50*time.Millisecond)
		assert.Greater(t, time.Since(began), time.Second)
		assert.Equal(t, "any", jobs[0].Queue)
	})
}
