package jobs

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/live"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/store/storetest"
	"github.com/handoff/handoff/internal/task"
)

const patience = time.Minute

// run is one call of a handler, which lasts until the test sends its result.
type run struct {
	ctx    context.Context
	lease  *store.Lease
	result chan error
}

// rig is a worker whose handlers send each call to runs.
type rig struct {
	t *testing.T
	*Worker
	runs chan run
}

func newRig(t *testing.T, backend storetest.Backend) *rig {
	broker, err := OpenBroker(t.Context(), backend.RedisURL)
	require.NoError(t, err)
	t.Cleanup(func() { broker.Close() })
	r := &rig{t: t, runs: make(chan run, 16)}
	handler := func(ctx context.Context, lease *store.Lease) (time.Duration, error) {
		call := run{ctx, lease, make(chan error)}
		r.runs <- call
		select {
		case err := <-call.result:
			return 0, err
		case <-ctx.Done():
			return 0, nil
		}
	}
	r.Worker = &Worker{
		Store: storetest.Open(t, backend.Database), Broker: broker, Concurrency: 1, LeaseTerm: 4 * time.Second,
		Handlers: map[store.JobKind]Handler{store.SessionJob: handler, store.InstallationJob: handler},
		Status:   func(context.Context) store.Worker { return store.Worker{ID: "test"} },
	}
	_, err = r.Store.SaveRepository(t.Context(), store.Repository{Name: "acme/shop"})
	require.NoError(t, err)
	return r
}

func (r *rig) start() *rig {
	stopped := make(chan error)
	go func() { stopped <- r.Run(r.t.Context()) }()
	r.t.Cleanup(func() { assert.NoError(r.t, <-stopped) })
	return r
}

func (r *rig) submit() string {
	created, err := r.Store.CreateTask(r.t.Context(), task.Task{ID: uuid.NewString(), Repo: "acme/shop"})
	require.NoError(r.t, err)
	return created.ID
}

func receive[T any](t *testing.T, from <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-from:
	case <-time.After(patience):
		t.Fatal("nothing arrived")
	}
	return value
}

func TestABusyWorkerStillFollowsUpWebhooks(t *testing.T) {
	storetest.Each(t, func(t *testing.T, backend storetest.Backend) {
		r := newRig(t, backend).start()
		id := r.submit()
		assert.Equal(t, id, receive(t, r.runs).lease.Subject)
		require.NoError(t, r.Store.AddDelivery(t.Context(), "delivery", []byte("{}")))
		assert.Equal(t, "{}", receive(t, r.runs).lease.Payload)
	})
}

func TestLosingAllOfRedisLosesNothing(t *testing.T) {
	storetest.Each(t, func(t *testing.T, backend storetest.Backend) {
		r := newRig(t, backend).start()
		r.submit()
		first := receive(t, r.runs)
		waiting := r.submit()
		r.strand(sessionQueue, true)
		require.EqualValues(t, 1, r.Broker.client.LLen(t.Context(), "asynq:{"+sessionQueue+"}:pending").Val())

		require.NoError(t, r.Broker.client.FlushDB(t.Context()).Err())
		require.NoError(t, first.lease.Renew(t.Context(), r.LeaseTerm), "the running job keeps its lease")
		first.result <- nil
		assert.Equal(t, waiting, receive(t, r.runs).lease.Subject)
	})
}

func TestAJobWhoseDeliveryNeverReachedTheBrokerRuns(t *testing.T) {
	storetest.Each(t, func(t *testing.T, backend storetest.Backend) {
		r := newRig(t, backend)
		id := r.submit()
		r.strand(sessionQueue, false)
		assert.Equal(t, id, receive(t, r.start().runs).lease.Subject)
	})
}

func TestAFailedJobRunsAgainUnderANewFence(t *testing.T) {
	storetest.Each(t, func(t *testing.T, backend storetest.Backend) {
		r := newRig(t, backend).start()
		require.NoError(t, r.Store.AddDelivery(t.Context(), "delivery", []byte("{}")))
		first := receive(t, r.runs)
		first.result <- errors.New("the database was away")
		assert.Greater(t, receive(t, r.runs).lease.Fence, first.lease.Fence)
	})
}

func TestAJobThatPanickedRunsAgain(t *testing.T) {
	storetest.Each(t, func(t *testing.T, backend storetest.Backend) {
		r := newRig(t, backend)
		handler := r.Handlers[store.InstallationJob]
		var panicked atomic.Bool
		r.Handlers[store.InstallationJob] = func(ctx context.Context, lease *store.Lease) (time.Duration, error) {
			if !panicked.Swap(true) {
				panic("a bug")
			}
			return handler(ctx, lease)
		}
		require.NoError(t, r.start().Store.AddDelivery(t.Context(), "delivery", []byte("{}")))
		assert.Equal(t, "delivery", receive(t, r.runs).lease.Subject)
	})
}

func TestAPeriodicStepRunsAgainAfterAPanic(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	calls := 0
	every(ctx, time.Millisecond, "testing", func(context.Context) error {
		calls++
		if calls == 1 {
			panic("a bug")
		}
		stop()
		return nil
	})
	assert.Greater(t, calls, 1)
}

func TestStoppingATaskEndsItsHandler(t *testing.T) {
	storetest.Each(t, func(t *testing.T, backend storetest.Backend) {
		r := newRig(t, backend).start()
		id := r.submit()
		session := receive(t, r.runs)
		_, err := r.Store.Apply(t.Context(), id, task.StopRequested{})
		require.NoError(t, err)
		receive(t, session.ctx.Done())
		assert.ErrorIs(t, context.Cause(session.ctx), store.ErrLeaseLost)
		assert.Eventually(t, func() bool {
			may, err := session.lease.MayWrite(t.Context())
			return err == nil && !may
		}, patience, 10*time.Millisecond, "the task does not wait for a handler that has returned")
	})
}

func TestNoticesReachOtherNodes(t *testing.T) {
	t.Parallel()
	backend := storetest.Servers(t)
	var here, there live.Hub
	for _, hub := range []*live.Hub{&here, &there} {
		broker, err := OpenBroker(t.Context(), backend.RedisURL)
		require.NoError(t, err)
		go func() {
			defer broker.Close()
			broker.ShareNotices(t.Context(), hub)
		}()
	}
	watcher := there.Watch("task", 1)
	delta := event.NewEphemeral(event.MessageDelta{DeltaContent: "hello"})
	require.Eventually(t, func() bool { // Until both have subscribed.
		here.Publish(live.Notice{Topic: "task", Event: &delta})
		return len(watcher.Events) > 0
	}, patience, 10*time.Millisecond)
	assert.Equal(t, delta, <-watcher.Events)
}

func TestABadRedisURLIsNotRepeated(t *testing.T) {
	_, err := OpenBroker(t.Context(), "redis://:hunter2@[bad")
	require.ErrorContains(t, err, "HANDOFF_REDIS_URL")
	assert.NotContains(t, err.Error(), "hunter2")
}
