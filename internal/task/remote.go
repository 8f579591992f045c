package task

import (
	"github.com/handoff/handoff/internal/fault"
)

// WorkSaved is the result of SaveWork. Commit holds an interrupted attempt's files. If there were none, it equals
// Before, which was the task's head when the work began.
type WorkSaved struct {
	Before, Commit string
	// Restorations is the task's count when the files were read.
	Restorations int
	// SkipsHead is as in AgentFinished.
	SkipsHead bool
	// KeptBack is set if there were files that must not be committed, and says why.
	KeptBack string
}

func (f WorkSaved) apply(c *change) error {
	if !c.Phase.in(NeedsHuman, Stopped, Closed) || f.Before != c.HeadSHA || f.Restorations != c.Restorations {
		return ErrStale
	}
	if f.SkipsHead != c.Withheld() {
		return ErrParentChanged
	}
	c.KeptBack = f.KeptBack
	c.Uncommitted = f.KeptBack != ""
	if f.Commit != f.Before {
		c.Markers = NoMarkers
	}
	c.committed(f.Commit)
	if c.HeadSHA != c.PushedSHA {
		c.do(Push)
	}
	return nil
}

// Pushed means that the remote's branch is at Commit.
type Pushed struct{ Commit string }

func (f Pushed) apply(c *change) error {
	c.PushedSHA = f.Commit
	c.PublishedAt = c.now
	c.Refused = false
	c.markPushed(f.Commit)
	c.updatePullRequest()
	c.updateNeedsHumanIssue()
	return nil
}

// PushRefused means that the remote will not take Commit as things stand.
type PushRefused struct{ Commit string }

func (f PushRefused) apply(c *change) error {
	if f.Commit != c.HeadSHA {
		return ErrStale
	}
	c.Refused = true
	return nil
}

// PullRequestOpened links the task to its pull request.
type PullRequestOpened struct{ Link Link }

func (f PullRequestOpened) apply(c *change) error {
	if c.PullRequest == f.Link {
		return ErrStale
	}
	c.PullRequest = f.Link
	c.PublishedAt = c.now
	c.updateNeedsHumanIssue()
	c.updateIssueComment()
	return nil
}

// PullRequestEnded means that a person merged or closed the pull request.
type PullRequestEnded struct {
	Merged   bool
	MergedBy string
}

func (f PullRequestEnded) apply(c *change) error {
	if c.Phase == Merged || c.Phase == Closed && !f.Merged {
		return ErrStale
	}
	c.ClosedFrom = c.Phase
	c.Review.EndedBy = ""
	c.Review.MergedBy = f.MergedBy
	c.reviewed(c.now)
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
	if c.Phase == NeedsHuman {
		c.reply()
	}
	if c.Phase == InReview || c.Phase.Over() {
		c.settle()
	}
	return nil
}

// OutageIssueOpened links the task to its repository's outage issue.
type OutageIssueOpened struct{ Link Link }

func (f OutageIssueOpened) apply(c *change) error {
	if !c.InOutage() {
		return ErrStale
	}
	c.OutageIssue = f.Link
	c.updateIssueComment()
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
