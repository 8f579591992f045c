package jobs

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/store/storetest"
)

func TestTheEmbeddedQueueKeepsNothingOfFinishedJobs(t *testing.T) {
	t.Parallel()
	r := newRig(t, storetest.Backend{Database: filepath.Join(t.TempDir(), "db")}).start()
	const jobs = 300
	for i := range jobs {
		require.NoError(t, r.Store.AddDelivery(t.Context(), fmt.Sprint("delivery-", i), []byte("{}")))
	}
	for i := range jobs {
		receive(t, r.runs).result <- nil
		if i%100 == 0 {
			require.NoError(t, r.Broker.renewEmbedded(t.Context(), i+1))
		}
	}
	require.Eventually(t, func() bool {
		return !slices.ContainsFunc(r.Broker.embedded.Keys(),
			func(key string) bool { return strings.Contains(key, "delivery-") })
	}, patience, 10*time.Millisecond)
	assert.Less(t, len(r.Broker.embedded.Keys()), 20, r.Broker.embedded.Keys())
}

func TestRenewingTheEmbeddedQueueKeepsKeysAndTheirLives(t *testing.T) {
	b, err := OpenBroker(t.Context(), "")
	require.NoError(t, err)
	defer b.Close()
	require.NoError(t, b.client.Set(t.Context(), "brief", "kept", time.Minute).Err())
	require.NoError(t, b.renewEmbedded(t.Context(), 1))
	assert.Equal(t, "kept", b.client.Get(t.Context(), "brief").Val())
	b.embedded.FastForward(time.Minute)
	assert.Empty(t, b.embedded.Keys())
}
