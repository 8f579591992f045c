package access

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/store"
)

func TestARoleIsKeptThroughAnOutageForAQuarterOfAnHour(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var cache answers[string, store.Role]
		var failure error
		roleAfter := func(wait time.Duration) (store.Role, error) {
			time.Sleep(wait) // The clock is synctest's.
			return keptRole(cache.get(t.Context(), "ada", time.Minute,
				func(context.Context) (store.Role, error) { return store.Writer, failure }))
		}
		_, err := roleAfter(0)
		require.NoError(t, err)
		failure = errors.New("down")
		_, err = roleAfter(59 * time.Second)
		require.NoError(t, err)

		role, err := roleAfter(14 * time.Minute)
		require.ErrorIs(t, err, ErrUnreachable)
		assert.Equal(t, store.Writer, role)
		role, err = roleAfter(time.Second)
		require.ErrorIs(t, err, ErrUnreachable)
		assert.Equal(t, store.NoRole, role)
	})
}
