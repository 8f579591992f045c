package task

import "fmt"

// Admission says how a task counts under its repository's cap on unreviewed pull requests.
type Admission string

// The values are a storage format. The empty value means that the cap does not concern the task.
const (
	// AwaitsAdmission is a new task that has not been admitted yet.
	AwaitsAdmission Admission = "in_line"
	// Counted is an unreviewed pull request, or work that may become one.
	Counted Admission = "counted"
)

// Admission returns how the task counts under the cap. Running tasks count too, or a burst of tasks would all start
// before the first had a pull request.
func (t Task) Admission() Admission {
	switch {
	case t.TestsSetup() || t.InEval() || t.Guest() || t.Phase.Over() || !t.ReviewedAt.IsZero():
		return ""
	case t.Phase == Queued && t.BaseSHA == "" && !t.Admitted:
		return AwaitsAdmission
	case !t.Phase.Idle() || t.Proposed() || t.WantsPullRequest && t.HeadSHA != "":
		return Counted
	}
	return ""
}

// Proposed reports whether the task has offered a change for review: its own pull request, or a branch on plain git.
func (t Task) Proposed() bool {
	if t.OnGitHub {
		return t.PullRequest.Exists() && !t.Guest()
	}
	return t.HeadSHA != ""
}

// WaitsForOthers reports whether the task is queued for a budget, the cap, a model or the like. Unlike a task that is
// backing off after a fault, it may be woken at any time.
func (t Task) WaitsForOthers() bool {
	return t.Phase == Queued && t.Reason != "" && t.Outages == 0 && t.WaitingSince.IsZero()
}

// Admitted means that the cap on unreviewed pull requests has let the task start.
type Admitted struct{}

func (Admitted) apply(c *change) error {
	if c.Admission() != AwaitsAdmission {
		return ErrStale
	}
	c.Admitted = true
	c.Reason = ""
	return nil
}

// Deferred means that a budget or the cap keeps a task from starting. It schedules nothing, because the session job
// that reports it also says when to run again.
type Deferred struct{ Reason string }

func (f Deferred) apply(c *change) error {
	if !c.NeedsAgent() || c.Phase == Queued && c.Reason == f.Reason {
		return ErrStale
	}
	c.enter(Queued, f.Reason)
	return nil
}

// CapReached is the text shown on a task that waits because of the cap.
func CapReached(repo string, limit int) string {
	return fmt.Sprintf("%s is at its limit of %s, counting tasks under way. "+
		"New tasks start by themselves, oldest first, as those are reviewed, "+
		"merged or closed.", repo, Count(limit, "unreviewed pull request"))
}
