package task

import "fmt"

// Throttled means that the task waits because its repository or its requester has too many sessions running. It
// schedules nothing, because the scheduler starts the task when a session ends.
type Throttled struct {
	Limit       int
	OfRequester bool
}

func (f Throttled) apply(c *change) error {
	if c.Phase != Queued && !c.NeedsLocalChecks() && !c.ChecksMerge() {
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
