package task

import "fmt"

// CapPlace is where a task stands under its repository's cap on unreviewed pull requests.
type CapPlace string

// The places. A task that is in neither does not concern the cap.
const (
	// InLine is a new task that has not been let start.
	InLine CapPlace = "in_line"
	// Counted is an unreviewed pull request, or work that may become one.
	Counted CapPlace = "counted"
)

// CapPlace counts work under way too, or a burst of tasks would all start before the first had a pull request.
func (t Task) CapPlace() CapPlace {
	switch {
	case t.TestsSetup() || t.Guest() || t.Phase.Over() || !t.ReviewedAt.IsZero():
		return ""
	case t.Phase == Queued && t.BaseSHA == "" && !t.Admitted:
		return InLine
	case !t.Phase.Idle() || t.Proposed() || t.WantsPullRequest && t.HeadSHA != "":
		return Counted
	}
	return ""
}

// Proposed reports whether the task has put a change before people: a pull request of its own, or in plain git a branch.
func (t Task) Proposed() bool {
	if t.OnGitHub {
		return t.PullRequest.Exists() && !t.Guest()
	}
	return t.HeadSHA != ""
}

// WaitsForOthers reports whether the task is queued for a reason that is no backoff, so that it may look again at any time.
func (t Task) WaitsForOthers() bool {
	return t.Phase == Queued && t.Reason != "" && t.Outages == 0 && t.RateLimitedSince.IsZero()
}

// Admitted means that a task has taken one of the places under the cap.
type Admitted struct{}

func (Admitted) apply(c *change) error {
	if c.CapPlace() != InLine {
		return ErrStale
	}
	c.Admitted = true
	c.Reason = ""
	return nil
}

// Deferred means that a budget or the cap keeps a task from starting. Its job looks again, so it has no effect.
type Deferred struct{ Reason string }

func (f Deferred) apply(c *change) error {
	if !c.NeedsAgent() || c.Phase == Queued && c.Reason == f.Reason {
		return ErrStale
	}
	c.enter(Queued, f.Reason)
	return nil
}

// CapReached is the reason of a task that waits in line.
func CapReached(repo string, limit int) string {
	return fmt.Sprintf("%s is at its limit of %s, counting tasks under way. "+
		"New tasks start by themselves, oldest first, as those are reviewed, merged or closed.", repo, Count(limit, "unreviewed pull request"))
}
