package jobs

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/store/storetest"
	"github.com/handoff/handoff/internal/task"
)

func TestTheNextFreeSlotGoesToSomeoneWhoCameAfterAFlood(t *testing.T) {
	storetest.Each(t, func(t *testing.T, backend storetest.Backend) {
		r := newRig(t, backend)
		for range 5 {
			r.submit()
		}
		first := receive(t, r.start().runs)
		_, err := r.Store.CreateTask(t.Context(),
			task.Task{ID: "late", Repo: "acme/shop", Requester: task.Person{ID: 2}})
		require.NoError(t, err)
		first.result <- nil
		assert.Equal(t, "late", receive(t, r.runs).lease.Subject)
	})
}

func TestAFloodFillsEveryWorkerUpToTheCap(t *testing.T) {
	t.Parallel()
	backend := storetest.Servers(t)
	one := newRig(t, backend)
	other := newRig(t, backend)
	other.runs = one.runs
	var last string
	for range 6 {
		last = one.submit()
	}
	for _, r := range []*rig{one, other} {
		r.Concurrency = 2
		r.Caps = store.Caps{PerRepository: 3}
		r.start()
	}
	first := receive(t, one.runs)
	receive(t, one.runs)
	receive(t, one.runs)
	require.Eventually(t, func() bool {
		held, err := one.Store.Task(t.Context(), last)
		return err == nil && held.Reason != ""
	}, patience, 10*time.Millisecond)
	assert.Empty(t, one.runs)
	first.result <- nil
	receive(t, one.runs)
}

func TestASessionLeavesTheQueueOfWorkersThatAreGone(t *testing.T) {
	storetest.Each(t, func(t *testing.T, backend storetest.Backend) {
		r := newRig(t, backend)
		id := r.submit()
		r.strand(labelledQueue(store.Worker{Labels: store.Labels{"gpu"}}), true)
		assert.Equal(t, id, receive(t, r.start().runs).lease.Subject)
	})
}

func TestAWorkerTakesOnlyTheLabelsThatItHasOrNobodyHas(t *testing.T) {
	gpu := store.Worker{Labels: store.Labels{"large", "gpu"}}
	broken := store.Worker{Labels: store.Labels{"arm"}, Problem: "No sandbox"}
	workers := []store.Worker{{}, gpu, broken}
	assert.Equal(t, "sessions:gpu,large", queueForLabels([]string{"gpu"}, labelledQueue(gpu), workers))
	assert.Empty(t, queueForLabels([]string{"gpu"}, sessionQueue, workers))
	assert.Equal(t, sessionQueue, queueForLabels([]string{"arm"}, labelledQueue(broken), workers))
}

// strand imitates a relay that dispatched one session and then died. reached says whether the session got as far as the
// broker.
func (r *rig) strand(queue string, reached bool) {
	due, _, err := r.Store.DispatchSessions(r.t.Context(), store.Offer{
		Free: func() int { return 1 }, QueueFor: func([]string) (string, error) { return queue, nil },
	})
	require.NoError(r.t, err)
	require.Len(r.t, due, 1)
	if reached {
		require.NoError(r.t, r.Broker.enqueue(r.t.Context(), due))
	}
}

func TestACrowdedWorkerStartsNoSessionUntilResourcesAreFree(t *testing.T) {
	storetest.Each(t, func(t *testing.T, backend storetest.Backend) {
		r := newRig(t, backend)
		var hasMemory atomic.Bool
		var refusals atomic.Int64
		r.Crowded = func(int) bool { return !hasMemory.Load() && refusals.Add(1) > 0 }
		id := r.submit()
		r.start()
		require.Eventually(t, func() bool { return refusals.Load() >= 2 }, patience, 10*time.Millisecond)
		assert.Empty(t, r.runs)
		hasMemory.Store(true)
		assert.Equal(t, id, receive(t, r.runs).lease.Subject)
	})
}

func TestTheSweeperLeavesAJobThatIsWaitingInTheBroker(t *testing.T) {
	storetest.Each(t, func(t *testing.T, backend storetest.Backend) {
		r := newRig(t, backend)
		r.LeaseTerm = -time.Hour // Every unclaimed job is overdue.
		waiting := r.submit()
		r.strand(sessionQueue, true)
		require.NoError(t, r.sweep(t.Context()))
		unclaimed, err := r.Store.Unclaimed(t.Context(), time.Now().Add(time.Hour))
		require.NoError(t, err)
		require.Len(t, unclaimed, 1)
		assert.Equal(t, waiting, unclaimed[0].Subject)
	})
}
