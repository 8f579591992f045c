package images_test

import (
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/workspace/images"
	"github.com/handoff/handoff/internal/workspace/images/imagetest"
)

func TestAProbeTellsWhetherARegistrysOutageIsOver(t *testing.T) {
	t.Parallel()
	var down atomic.Bool
	registry := imagetest.NewRegistry(t, func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if down.Load() {
				w.WriteHeader(http.StatusInsufficientStorage) // The client does not retry this 5xx by itself.
				return
			}
			next.ServeHTTP(w, r)
		})
	})
	request := images.Request{Reference: registry.Push("tools:1", version("one"))}
	store := newStore(t)

	down.Store(true)
	assert.Equal(t, request.Reference, fault.Of(store.Probe(t.Context(), request)).Image)
	down.Store(false)
	require.NoError(t, store.Probe(t.Context(), request))
}
