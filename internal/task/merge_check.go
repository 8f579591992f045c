package task

import (
	"slices"

	"github.com/handoff/handoff/internal/untrusted"
)

// MergeCheck is a person's merge into a plain git base that has moved since the checks ran. The task is Checking while
// the checks run on the merged result. Its branch does not change, so its approvals and its evidence still hold.
type MergeCheck struct {
	By Person `json:"by"`
	// Via is how the person asked, for the audit log.
	Via string `json:"via,omitempty"`
	// Commit is the task's commit that is to be merged.
	Commit string `json:"commit"`
	// Problem says why nothing was merged. It is empty while the checks run.
	Problem string `json:"problem,omitempty"`
	// Failures are the checks that failed on the merged result.
	Failures []CheckResult `json:"failures,omitempty"`
}

// ChecksMerge reports whether a merge waits for the checks of its result.
func (t Task) ChecksMerge() bool {
	return t.Phase == Checking && t.Review.MergeCheck != nil && t.Review.MergeCheck.Problem == ""
}

// FailedMerge returns the last merge of the newest commit if it came to nothing, and otherwise nil.
func (t Task) FailedMerge() *MergeCheck {
	if check := t.Review.MergeCheck; check != nil && check.Problem != "" && check.Commit == t.HeadSHA {
		return check
	}
	return nil
}

// AsMerged returns the task as the checks must see it to judge a commit that merges it into base. It is never stored.
func (t Task) AsMerged(commit, base string, checks []Check) Task {
	c := change{Task: t}
	c.HeadSHA = commit
	c.Rules.Checks = checks
	c.includeBase(base)
	return c.Task
}

// MergeRequested means that a person wants Commit merged, and that the merged result must be checked first.
type MergeRequested struct {
	By          Person
	Via, Commit string
}

func (f MergeRequested) apply(c *change) error {
	if !c.Reviewable() || f.Commit != c.HeadSHA {
		return ErrStale
	}
	c.Review.MergeCheck = &MergeCheck{By: f.By, Via: f.Via, Commit: f.Commit}
	c.forgetFaults()
	c.expirePins() // The base's new commits may need other setup steps.
	c.reviewed(c.now)
	c.enter(Checking, "")
	c.do(RunSession{})
	return nil
}

func (f MergeRequested) action(t Task) Action {
	return Action{
		Name:   "review.merge_requested",
		Detail: f.Commit + " into " + t.BaseRef,
		Told:   "asked to merge " + Short(f.Commit) + ", once the checks pass with the newest " + t.BaseRef,
	}
}

// MergeFailed means that a requested merge was not made. Problem is a sentence that says why.
type MergeFailed struct {
	Problem  string
	Failures []CheckResult
}

func (f MergeFailed) apply(c *change) error {
	if !c.ChecksMerge() {
		return ErrStale
	}
	check := *c.Review.MergeCheck
	check.Problem = untrusted.Line(f.Problem, 1000)
	check.Failures = slices.Clone(f.Failures)
	c.Review.MergeCheck = &check
	c.forgetFaults()
	c.enter(InReview, "")
	c.do(Sync{})
	return nil
}

func (MergeFailed) action(t Task) Action {
	return Action{Name: "review.merge_failed", Detail: t.Review.MergeCheck.Problem}
}

// cancelMerge returns the task to review if a merge waits for its checks, and reports whether one did.
func (c *change) cancelMerge(problem string) bool {
	cancelled := MergeFailed{Problem: problem}.apply(c) == nil
	if cancelled {
		c.do(EndSession{})
	}
	return cancelled
}

// forgetRefusedMerge drops a merge that came to nothing although no check failed. It follows a change to the review,
// which may have removed the reason.
func (c *change) forgetRefusedMerge() {
	if failed := c.FailedMerge(); failed != nil && len(failed.Failures) == 0 {
		c.Review.MergeCheck = nil
	}
}
