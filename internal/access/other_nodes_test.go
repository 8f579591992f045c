package access

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/github"
	"github.com/handoff/handoff/internal/live"
	"github.com/handoff/handoff/internal/store"
)

func TestAWebhookToOneNodeClearsTheCacheOfAnother(t *testing.T) {
	here := &Checker{Store: &store.Store{Hub: &live.Hub{}}}
	there := &Checker{Store: &store.Store{Hub: &live.Hub{}}}
	here.Store.Hub.Forward(there.Store.Hub.Deliver)
	go there.ForgetWithOtherNodes(t.Context())
	key := lookupKey{login: "ada", repo: "acme/shop"}
	remembered := there.lookups.entry(key)
	require.Eventually(t, func() bool { // Repeated until the other node listens.
		err := here.ForgetAfter(t.Context(), github.Hint{Event: "member", Repo: "acme/shop"})
		return err == nil && there.lookups.entry(key) != remembered
	}, time.Minute, 10*time.Millisecond)
}
