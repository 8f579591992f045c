package task

import "cmp"

// BaseRetargeted means that the work now goes into another branch. GitHub does that to a stacked pull request when the
// one below it is merged and its branch deleted, and Handoff does it to a task that has no pull request yet.
type BaseRetargeted struct {
	Base string
	// Fork is the merge base of that branch and Commit, which is the task's tip.
	Commit, Fork string
}

func (f BaseRetargeted) apply(c *change) error {
	if f.Base == c.BaseRef || f.Commit != c.Tip() || c.Phase.Over() {
		return ErrStale
	}
	c.BaseRef = f.Base
	c.OnDefaultBranch = false
	c.Behind = false
	c.updatePullRequest()
	c.do(Sync{})
	if f.Fork == c.DiffBase() {
		return nil
	}
	// A merge would now land other changes than those that were checked and approved.
	c.ForkSHA = f.Fork
	c.BaseFailures = nil
	c.forgetInspection()
	for _, approval := range c.Review.Approvals {
		c.withdrawApproval(approval.By)
	}
	if c.HeadSHA == "" || !c.Phase.in(Checking, InReview) {
		return nil
	}
	c.Verdict = Verdict{}
	c.do(EndSession{}, RunSession{})
	if c.Phase == InReview {
		c.checkUnattended()
	}
	return nil
}

func (f BaseRetargeted) action(t Task) Action {
	return Action{Name: "pull_request.retargeted", Detail: cmp.Or(t.PullRequest.URL, t.HeadRef) + " into " + f.Base}
}
