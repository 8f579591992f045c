package trigger

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestPollingStaysUnderHalfOfTheSecondaryLimits(t *testing.T) {
	for _, repos := range []int{3, 100, 150, 1000} {
		for _, took := range []time.Duration{time.Millisecond, 100 * time.Millisecond, time.Second} {
			synctest.Test(t, func(t *testing.T) {
				var starts []time.Time
				for len(starts) < 2000 {
					var round pace
					for range repos {
						starts = append(starts, time.Now())
						<-time.After(took)
						round.pause(t.Context(), took)
					}
					<-time.After(round.owed())
				}
				busiest := 0
				for first, last := 0, 0; last < len(starts); last++ {
					for starts[last].Sub(starts[first]) >= time.Minute {
						first++
					}
					busiest = max(busiest, last-first+1)
				}
				assert.LessOrEqual(t, busiest, 900/2, "%d repositories of %v", repos, took)
				answering := time.Duration(busiest) * took
				assert.LessOrEqual(t, answering, 90*time.Second/2, "%d repositories of %v", repos, took)
			})
		}
	}
}

func TestASmallRoundIsNotSpreadOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		var round pace
		for range unpacedPolls {
			round.pause(t.Context(), 0)
		}
		assert.Zero(t, time.Since(began))
	})
}
