package task

import "github.com/handoff/handoff/internal/fault"

// WorkSaved answers SaveWork. Commit holds an interrupted attempt's files, or equals Parent if there were none.
type WorkSaved struct{ Parent, Commit string }

func (f WorkSaved) apply(c *change) error {
	if !c.Phase.in(NeedsHuman, Stopped, Closed) || f.Parent != c.Tip() {
		return ErrStale
	}
	if f.Commit != f.Parent {
		c.HeadSHA, c.Verdict = f.Commit, Verdict{}
	}
	if c.HeadSHA != c.PushedSHA {
		c.do(Push)
	}
	return nil
}

// Pushed means that the remote's branch is at Commit.
type Pushed struct{ Commit string }

func (f Pushed) apply(c *change) error {
	c.PushedSHA = f.Commit
	c.updatePullRequest()
	c.updateNeedsHumanIssue()
	return nil
}

// PullRequestOpened links the task to its pull request.
type PullRequestOpened struct{ Link Link }

func (f PullRequestOpened) apply(c *change) error {
	if c.PullRequest == f.Link {
		return ErrStale
	}
	c.PullRequest = f.Link
	c.updateNeedsHumanIssue()
	c.updateIssueComment()
	return nil
}

// PullRequestEnded means that a person merged or closed the pull request.
type PullRequestEnded struct{ Merged bool }

func (f PullRequestEnded) apply(c *change) error {
	if c.Phase == Merged || c.Phase == Closed && !f.Merged {
		return ErrStale
	}
	c.enter(Closed, "The pull request was closed")
	if f.Merged {
		c.enter(Merged, "")
	}
	c.do(EndSession{})
	c.settle()
	return nil
}

// NeedsHumanIssueOpened links the task to its escalation issue.
type NeedsHumanIssueOpened struct{ Link Link }

func (f NeedsHumanIssueOpened) apply(c *change) error {
	if c.NeedsHumanIssue == f.Link {
		return ErrStale
	}
	c.NeedsHumanIssue = f.Link
	c.updateIssueComment()
	if c.Phase == InReview || c.Phase.Over() {
		c.settle()
	}
	return nil
}

// DeliveryFailed means that Handoff gave up on pushing, on opening the pull request or on reading
// GitHub's checks. The commit stays in the database.
type DeliveryFailed struct{ Err error }

func (f DeliveryFailed) apply(c *change) error {
	if c.Phase == NeedsHuman || c.Phase.Over() {
		return ErrStale
	}
	c.Verdict.Done = false
	c.do(EndSession{})
	c.report(faultEscalation(fault.Of(f.Err)))
	return nil
}
