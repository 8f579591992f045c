package jobs

import (
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/hibiken/asynq"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/store/storetest"
)

func TestTheEmbeddedQueueKeepsNothingOfFinishedJobs(t *testing.T) {
	t.Parallel()
	r := newRig(t, storetest.Backend{Database: filepath.Join(t.TempDir(), "db")}).start()
	const jobs = 300
	for i := range jobs {
		require.NoError(t, r.Store.AddDelivery(t.Context(), fmt.Sprint("delivery-", i), []byte("{}")))
	}
	for range jobs {
		receive(t, r.runs).result <- nil
	}
	inspector := asynq.NewInspectorFromRedisClient(r.Broker.client)
	require.Eventually(t, func() bool {
		queue, err := inspector.GetQueueInfo(quickQueue)
		return err == nil && queue.Size == 0
	}, patience, 10*time.Millisecond)
	assert.Less(t, len(r.Broker.embedded.Keys()), 20, r.Broker.embedded.Keys())
}

func TestTheEmbeddedQueueReusesOnlyTheIDsThatAreFree(t *testing.T) {
	b, err := OpenBroker(t.Context(), "")
	require.NoError(t, err)
	defer b.Close()
	inspector := asynq.NewInspectorFromRedisClient(b.client)
	// enqueue adds a job, skips a whole cycle of IDs, and returns the IDs in the queue.
	enqueue := func(subject string) (ids []string) {
		require.NoError(t, b.enqueue(t.Context(), []store.Job{{Kind: store.SyncJob, Subject: subject}}))
		b.enqueued.Add(reusableIDs - 1)
		pending, err := inspector.ListPendingTasks(quickQueue)
		require.NoError(t, err)
		for _, delivery := range pending {
			ids = append(ids, delivery.ID)
		}
		return ids
	}
	first := enqueue("a")
	require.NoError(t, inspector.DeleteTask(quickQueue, first[0]))
	assert.Equal(t, first, enqueue("b"))
	assert.Len(t, enqueue("c"), 2, "a job whose ID is taken gets another")
}

func TestTheEmbeddedQueueExpiresKeys(t *testing.T) {
	t.Parallel()
	r := newRig(t, storetest.Backend{Database: filepath.Join(t.TempDir(), "db")}).start()
	require.NoError(t, r.Broker.client.Set(t.Context(), "brief", "value", time.Second).Err())
	require.Eventually(t, func() bool { return !r.Broker.embedded.Exists("brief") }, patience, 10*time.Millisecond)
}

func TestClosingTheBrokerFirstStopsItsWorker(t *testing.T) {
	t.Parallel()
	r := newRig(t, storetest.Backend{Database: filepath.Join(t.TempDir(), "db")})
	var err error
	r.Broker, err = OpenBroker(t.Context(), "")
	require.NoError(t, err)
	ended := make(chan error, 1)
	go func() { ended <- r.Run(t.Context()) }()
	require.NoError(t, r.Store.AddDelivery(t.Context(), "delivery", []byte("{}")))
	receive(t, r.runs).result <- nil

	require.NoError(t, r.Broker.Close())
	require.NoError(t, receive(t, ended))
}
