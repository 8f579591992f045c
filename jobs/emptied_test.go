package jobs

import (
	"testing"

	"github.com/hibiken/asynq"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/store/storetest"
)

// If the sweeper could not list the queue, it would treat every waiting job as lost and dispatch it again.
func TestTheSweeperCanSeeAQueueAgainAfterRedisWasEmptied(t *testing.T) {
	r := newRig(t, storetest.Backend{Database: t.TempDir() + "/handoff.db"}).start()
	for _, delivery := range []string{"before", "after"} {
		require.NoError(t, r.Broker.client.FlushDB(t.Context()).Err())
		require.NoError(t, r.Store.AddDelivery(t.Context(), delivery, []byte("{}")))
		receive(t, r.runs)
		_, err := asynq.NewInspectorFromRedisClient(r.Broker.client).ListPendingTasks(quickQueue)
		assert.NoError(t, err, delivery)
	}
}
