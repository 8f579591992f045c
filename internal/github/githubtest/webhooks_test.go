package githubtest

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestDeliveriesCanBeHeldDroppedAndReordered(t *testing.T) {
	server, repo := start(t, RepoConfig{})
	received := make(chan string, 10)
	receiver := httptest.NewServer(http.HandlerFunc(
		func(_ http.ResponseWriter, r *http.Request) { received <- r.Header.Get("X-GitHub-Delivery") },
	))
	defer receiver.Close()
	server.SetWebhook(receiver.URL, "")
	holdTwo := func() {
		server.HoldDeliveries()
		for range 2 {
			must(repo.OpenIssue(server.AddUser("writer"), "Broken", ""))
		}
		require.NoError(t, server.Settle(t.Context()))
		require.Empty(t, received)
	}
	holdTwo()
	dropped := server.DropDeliveries()
	holdTwo()
	server.ReleaseDeliveries()
	require.NoError(t, server.Settle(t.Context()))
	must(server.Redeliver(dropped[1].ID))
	must(server.Redeliver(dropped[0].ID))

	all := server.Deliveries()
	assert.Equal(t, []string{all[2].ID, all[3].ID, all[1].ID, all[0].ID},
		[]string{<-received, <-received, <-received, <-received})
}
