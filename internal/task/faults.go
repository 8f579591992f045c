package task

import (
	"cmp"
	"fmt"
	"time"

	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/untrusted"
)

const (
	// MaxOutages is how many transient faults in a row escalate, unless they are an outside service's.
	MaxOutages = 3
	// RateLimitDeadline is how long rate limits may hold a task before it escalates.
	RateLimitDeadline = 3 * time.Hour
)

// Backoff is the wait after the nth transient fault in a row. It starts at first, and grows fourfold each time.
func Backoff(first time.Duration, n int) time.Duration {
	return min(first<<(2*min(n-1, 10)), 10*time.Minute)
}

// Faulted means that a session ended on an error, or that its worker went silent.
type Faulted struct {
	Err error
	// Advice, if set, tells the agent how to avoid the fault when it resumes.
	Advice string
	// FirstBackoff is the wait after a first transient fault. It is zero when a lease has expired, which took long
	// enough.
	FirstBackoff time.Duration
	// OutageDeadline is how long the task waits for an outside service. Zero means the default.
	OutageDeadline time.Duration
}

// forgetFaults follows any progress, which gives the task all of its retries and waits again.
func (c *change) forgetFaults() {
	c.Outages = 0
	c.WaitingSince = time.Time{}
	c.Recoveries = 0
}

// waited returns how long the session has been kept waiting. The first call starts the clock.
func (c *change) waited() time.Duration {
	if c.WaitingSince.IsZero() {
		c.WaitingSince = c.now
	}
	return c.now.Sub(c.WaitingSince)
}

func (f Faulted) apply(c *change) error {
	if c.EvidencePending() {
		c.evidenceFaulted(fault.Of(f.Err), f.FirstBackoff)
		return nil
	}
	if !c.NeedsSession() {
		return ErrStale
	}
	if f.Advice != "" {
		c.Inbox = append(c.Inbox, Message{Text: f.Advice})
	}
	cause := fault.Of(f.Err)
	brief := untrusted.Line(cause.Error(), 200)
	switch {
	case cause.Kind == fault.RateLimited:
		if c.waited()+cause.RetryAfter <= RateLimitDeadline {
			return c.resumeAfter(max(cause.RetryAfter, time.Second), "Waiting out a rate limit: "+brief)
		}
	case cause.Service != "":
		if waited := c.waited(); waited+cause.RetryAfter < cmp.Or(f.OutageDeadline, defaultOutageDeadline) {
			wait := max(OutageBackoff(f.FirstBackoff, waited), cause.RetryAfter)
			return c.resumeAfter(wait, c.waitingFor(cause.Service)+" The last error was: "+brief)
		}
	case cause.Kind == fault.Transient:
		c.Outages++
		if c.Outages < MaxOutages {
			wait := Backoff(f.FirstBackoff, c.Outages)
			return c.resumeAfter(wait, fmt.Sprintf("Try %d of %d, after: %s", c.Outages+1, MaxOutages, brief))
		}
	}
	if c.ChecksMerge() {
		return MergeFailed{Problem: "The merged result could not be checked: " + fault.Explain(&cause)}.apply(c)
	}
	report := faultEscalation(cause)
	// A fault that the agent can avoid is this task's own, and no outage.
	report.Shared = report.Shared && f.Advice == ""
	if cause.Service != "" {
		c.awaitService(&report, cause)
	}
	c.escalate(report)
	return nil
}
