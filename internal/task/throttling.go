package task

import "fmt"

// Throttled means that a cap on sessions at once holds the task: its repository's, or its requester's.
// The scheduler starts it in its turn, so it has no effect.
type Throttled struct {
	Limit       int
	OfRequester bool
}

func (f Throttled) apply(c *change) error {
	if c.Phase != Queued && !c.NeedsLocalChecks() {
		return ErrStale
	}
	whose := c.Repo
	if f.OfRequester {
		whose = c.Requester.Name
	}
	c.Reason = fmt.Sprintf("%s may have %s running at once. This one starts by itself in its turn.", whose,
		Count(f.Limit, "task"))
	return nil
}
