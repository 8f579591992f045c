package task

import (
	"slices"
	"time"

	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/untrusted"
)

// EvidenceState is how far the runs that follow a pass have come: the checks with the old tests put back, and with the
// new tests on the base. Review does not wait for them. The names are a storage format.
type EvidenceState string

// The states.
const (
	// EvidenceComplete also covers a commit that needs no further run.
	EvidenceComplete EvidenceState = ""
	EvidenceAwaited  EvidenceState = "awaited"
	// EvidenceAbandoned means that faults kept the runs from being made. A person's next request has them tried again.
	EvidenceAbandoned EvidenceState = "abandoned"
	// EvidenceStopped means that a person ended the runs during review. A person's next request has them tried again.
	EvidenceStopped EvidenceState = "stopped"
)

// evidenceDeadline is how long further evidence waits for a worker that is able to gather it.
const evidenceDeadline = time.Hour

// EvidencePending reports whether further evidence on HeadSHA is being gathered. In other phases, awaited evidence
// rests until the task comes back with the same commit.
func (t Task) EvidencePending() bool {
	awaitsReview := t.Phase.in(Checking, InReview) || t.waitsForPush() || t.ChecksWaitForPeople()
	return t.Verdict.Evidence == EvidenceAwaited && awaitsReview && len(t.Verdict.Failures()) == 0 &&
		!t.personIsWaiting() && !t.ChecksMerge()
}

// whyEvidenceIsMissing explains in a sentence why the evidence is not complete.
func (t Task) whyEvidenceIsMissing() string {
	switch {
	case t.EvidencePending():
		return "The checks pass, and further evidence is still being gathered."
	case t.Verdict.Evidence == EvidenceAbandoned:
		return "The checks pass, but a fault kept Handoff from gathering further evidence: " + t.Verdict.EvidenceFault
	case t.Verdict.Evidence == EvidenceStopped:
		return "The checks pass, but a person stopped the runs for further evidence."
	case t.ChecksMerge():
		return "The checks pass, but further evidence is not gathered while a merge is being checked."
	case t.Phase == Merged:
		return "The checks passed, but the work was merged before further evidence was gathered."
	case t.Phase == Closed:
		return "The checks passed, but the task was closed before further evidence was gathered."
	}
	return "The checks pass, but the task moved on before further evidence was gathered."
}

// EvidenceGathered carries the results of the runs that follow a pass.
type EvidenceGathered struct {
	Commit   string
	NewTests NewTests
	// Flags are what the runs revealed, such as old tests that now fail.
	Flags []Flag
	// BaseFailures replaces the task's.
	BaseFailures map[string]bool
}

func (f EvidenceGathered) apply(c *change) error {
	if !c.EvidencePending() || f.Commit != c.HeadSHA {
		return ErrStale
	}
	c.BaseFailures = f.BaseFailures
	c.Flags = slices.Concat(f.Flags, c.Flags)
	c.Verdict.NewTests = f.NewTests
	c.endEvidence(EvidenceComplete)
	return nil
}

func (c *change) abandonEvidence(cause string) {
	c.Verdict.EvidenceFault = untrusted.Sentence(untrusted.Line(cause, 200))
	c.endEvidence(EvidenceAbandoned)
}

// retryEvidence gives unfinished evidence another chance, for when the task comes back with the same commit.
func (c *change) retryEvidence() {
	if c.Verdict.Evidence == EvidenceAbandoned || c.Verdict.Evidence == EvidenceStopped {
		c.Verdict.Evidence = EvidenceAwaited
		c.Verdict.EvidenceFault = ""
	}
}

func (c *change) endEvidence(state EvidenceState) {
	c.Verdict.Evidence = state
	c.forgetFaults()
	c.updatePullRequest()
	// In a person's pull request, the reply has the evidence.
	if c.Guest() && c.Phase == InReview && c.GitHubRequest.Number != 0 {
		c.do(Reply)
	}
}

// evidenceFaulted tries again, or gives the evidence up. It never escalates, since the work can be reviewed without it.
func (c *change) evidenceFaulted(cause fault.Fault, firstBackoff time.Duration) {
	c.Outages++
	if cause.Kind == fault.Deterministic || c.Outages >= MaxOutages {
		c.abandonEvidence(cause.Error())
		return
	}
	c.do(RunSession{After: min(max(Backoff(firstBackoff, c.Outages), cause.RetryAfter), evidenceDeadline)})
}

// resumeEvidenceAfter has a worker take the evidence up again, unless it has waited for one for too long.
func (c *change) resumeEvidenceAfter(wait time.Duration, reason string) {
	if wait > 0 && c.now.Sub(c.PhaseSince) > evidenceDeadline {
		c.abandonEvidence(reason)
		return
	}
	c.do(RunSession{After: wait})
}

// scheduleEvidence follows every fact. It starts a session when evidence becomes pending, and ends that session when
// the task moves on, so that nothing waits for the evidence.
func (c *change) scheduleEvidence(before Task) {
	endsSession := slices.Contains(c.effects, Effect(EndSession{}))
	finished := c.Verdict.LocalDone && c.Verdict.Evidence != EvidenceAwaited
	switch {
	case c.EvidencePending() && (endsSession || !before.EvidencePending()):
		c.do(RunSession{})
	case before.EvidencePending() && !c.EvidencePending() && !finished:
		c.forgetFaults()
		c.updatePullRequest() // It says that the evidence is pending.
		if !endsSession {     // It comes first, or it would cancel the session that the fact has asked for.
			c.effects = slices.Insert(c.effects, 0, Effect(EndSession{}))
		}
	}
}
