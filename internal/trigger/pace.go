package trigger

import (
	"context"
	"time"
)

// GitHub's secondary rate limits allow 900 requests a minute to one endpoint, 304s included, and 90 seconds of
// response time. The poller stays under half of each: at most 400 requests and 40 seconds.
const (
	// unpacedPolls is how many repositories of a round are polled without waiting for pollSpacing.
	unpacedPolls = 100
	pollSpacing  = 200 * time.Millisecond
)

// pace spreads out the requests of one round of polling.
type pace struct{ polled int }

// pause waits after a repository was polled, which took the given time.
func (p *pace) pause(ctx context.Context, took time.Duration) {
	p.polled++
	wait := took / 2
	if p.polled > unpacedPolls {
		wait = max(wait, pollSpacing-took)
	}
	select {
	case <-time.After(wait):
	case <-ctx.Done():
	}
}

// owed returns the least pause before the next round, which makes up for the polls that did not wait.
func (p *pace) owed() time.Duration { return time.Duration(min(p.polled, unpacedPolls)) * pollSpacing }
