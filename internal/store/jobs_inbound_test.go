package store_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/store"
)

func TestAFloodOfIssueSyncsDelaysNoPushAndDrains(t *testing.T) {
	onBoth(t, func(t *testing.T, s *store.Store) {
		const flood = 100
		for number := range flood {
			require.NoError(t, s.SyncIssueSoon(t.Context(), store.IssueRef{Repo: "acme/shop", Number: number}))
		}
		dispatch := func() []store.Job {
			due, err := s.Dispatch(t.Context())
			require.NoError(t, err)
			return due
		}
		held := dispatch()
		assert.Len(t, held, 32)
		_, more, err := s.NextRun(t.Context())
		require.NoError(t, err)
		assert.False(t, more, "the relay would spin")

		require.NoError(t, s.SyncSoon(t.Context(), "task"))
		assert.Equal(t, []store.Job{{Kind: store.SyncJob, Subject: "task", Generation: 1}}, dispatch())

		claimed := 0
		for ; len(held) > 0; held = dispatch() {
			for _, job := range held {
				_, err := s.Claim(t.Context(), job, time.Hour)
				require.NoError(t, err)
			}
			claimed += len(held)
			_, more, err = s.NextRun(t.Context())
			require.NoError(t, err)
			assert.Equal(t, claimed < flood, more)
		}
		assert.Equal(t, flood, claimed)
	})
}
