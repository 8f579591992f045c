package stream

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/handoff/handoff/internal/store"
)

func TestWatchersOfOneViewShareARead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var feed QueueFeed
		var reads atomic.Int32
		watch := func(moment time.Time, filters ...store.TaskFilter) int {
			var watchers sync.WaitGroup
			for i := range 100 {
				watchers.Go(func() {
					_, _ = feed.Read(moment, filters[i%len(filters)],
						func(context.Context, store.TaskFilter) (store.Queue, error) {
							reads.Add(1)
							return store.Queue{}, nil
						})
				})
			}
			watchers.Wait()
			return int(reads.Swap(0))
		}
		all := store.TaskFilter{}
		none := store.TaskFilter{Within: []string{}}
		assert.Equal(t, 2, watch(time.Now(), all, none), "other access is another view")
		assert.Equal(t, 0, watch(time.Now().Add(-RefreshInterval), all),
			"a recent read will do while nothing changes")
		assert.Equal(t, 1, watch(time.Now().Add(time.Nanosecond), all), "a change after its start needs a new one")
	})
}
