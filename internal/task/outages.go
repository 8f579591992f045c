package task

import (
	"cmp"
	"fmt"
	"time"

	"github.com/handoff/handoff/internal/fault"
)

const (
	defaultOutageDeadline = 3 * time.Hour
	// maxRecoveries limits how often a task resumes by itself without making progress. A service may answer others and
	// still fail on this task's request, which only a person can change.
	maxRecoveries = 2

	goesOnByItself = "The task goes on by itself once that works again, and finished work is kept."
)

// OutageBackoff is the wait before the next try, in an outage that has lasted for the given time. It stays short, so
// that work goes on soon after the outage ends.
func OutageBackoff(first, lasted time.Duration) time.Duration { return min(first+lasted/10, 20*first) }

func (t Task) waitingFor(service fault.Service) string {
	if service == fault.GitServer && t.OnGitHub {
		service = fault.GitHub
	}
	return fmt.Sprintf("Waiting for %s, which is failing or cannot be reached. %s", service, goesOnByItself)
}

// awaitService makes an escalation end by itself when the service answers again.
func (c *change) awaitService(report *Escalation, cause fault.Fault) {
	if c.Recoveries >= maxRecoveries {
		return
	}
	switch cause.Service {
	case fault.GitHub, fault.GitServer:
		report.Until = RemoteAnswers
	case fault.ModelProvider:
		report.Until = ModelAnswers
	case fault.ImageRegistry:
		report.Until = RegistryAnswers
		report.Image = cause.Image
	}
	report.ResumesIn = Queued
	if c.Phase == Checking {
		report.ResumesIn = Checking
	}
	report.NextStep = outageNextStep(cause.Service)
}

func outageNextStep(service fault.Service) string {
	return fmt.Sprintf("See whether %s is down, and whether the workers can reach it. %s", service, goesOnByItself)
}

// OutageEnded means that the service for which the task escalated answers again.
type OutageEnded struct{}

func (OutageEnded) apply(c *change) error {
	if !c.WaitsUntil(RemoteAnswers) && !c.WaitsUntil(ModelAnswers) && !c.WaitsUntil(RegistryAnswers) {
		return ErrStale
	}
	c.Recoveries++
	c.resumeAfterOutage()
	return nil
}

// resumeAfterOutage goes on from where the task escalated. Unlike a person's request, it gives no further attempts.
func (c *change) resumeAfterOutage() {
	c.WaitingSince = time.Time{}
	if c.Escalation.ResumesIn == Checking {
		c.enter(Checking, "")
		c.publishHead()
		c.do(RunSession{}, Sync{})
	} else {
		c.queue("The outage is over")
	}
	c.updateIssueComment()
}

// Delay is an outage that keeps a task's commit from being published, or GitHub's checks from being read.
type Delay struct {
	Reason string    `json:"reason"`
	Since  time.Time `json:"since"`
}

// DeliveryDelayed means that an outage made a push, the opening of the pull request or a look at the checks fail.
type DeliveryDelayed struct {
	Err error
	// Deadline is how long the task waits. Zero means the default.
	Deadline time.Duration
}

func (f DeliveryDelayed) apply(c *change) error {
	if c.Phase != Checking || c.ChecksMerge() {
		return ErrStale
	}
	cause := fault.Of(f.Err)
	if c.Delay == nil {
		c.Delay = &Delay{Reason: c.waitingFor(cause.Service), Since: c.now}
		return nil
	}
	if c.now.Sub(c.Delay.Since) < cmp.Or(f.Deadline, defaultOutageDeadline) || !c.Verdict.LocalDone {
		return ErrStale
	}
	report := faultEscalation(cause)
	if c.AwaitsRemoteChecks() {
		c.awaitService(&report, cause)
	} else {
		report.Until = WorkIsPublished
		report.ResumesIn = Checking
		report.NextStep = outageNextStep(cause.Service)
	}
	c.report(report)
	return nil
}

// DeliveryResumed means that what an outage had delayed has succeeded.
type DeliveryResumed struct{}

func (DeliveryResumed) apply(c *change) error {
	switch {
	case c.WaitsUntil(WorkIsPublished):
		c.resumeAfterOutage()
	case c.Delay != nil:
		// The outage does not count against the time that GitHub's checks have to start and to finish.
		c.PhaseSince = c.PhaseSince.Add(c.now.Sub(c.Delay.Since))
		if c.PhaseSince.After(c.now) {
			c.PhaseSince = c.now
		}
		c.Delay = nil
		c.Reason = ""
	default:
		return ErrStale
	}
	return nil
}

// settleDelay follows every fact. It keeps a delay in view, and lets a person's message go ahead of it.
func (c *change) settleDelay() {
	if c.Delay != nil && c.Phase == Checking && c.Verdict.LocalDone && c.personIsWaiting() {
		c.restart()
	}
	if c.Phase != Checking {
		c.Delay = nil
	}
	if c.Delay != nil && (c.Verdict.LocalDone || c.Reason == "") {
		c.Reason = c.Delay.Reason
	}
}
