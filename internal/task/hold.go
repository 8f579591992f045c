package task

import "strings"

// Hold keeps a commit from being pushed until a writer approves it, because a push starts workflows.
type Hold struct {
	Commit  string   `json:"commit"`
	Reasons []string `json:"reasons"`
}

// When a repository's pushes wait for approval.
const (
	ApproveRisky  = ""
	ApproveAlways = "always"
	ApproveNever  = "never"
)

// AwaitsApproval reports whether a person may now approve the push of a held commit.
func (t Task) AwaitsApproval() bool {
	return t.Hold != nil && (t.Phase.Idle() || t.waitsForPush())
}

// waitsForPush reports whether the task is WaitingForUser because of a held push, and for nothing else.
func (t Task) waitsForPush() bool {
	return t.Phase == WaitingForUser && t.Question == nil && !t.AwaitsPlanApproval() && !t.ChecksWaitForPeople()
}

// OutsiderRead means that a tool is about to give the agent text by someone without write access.
type OutsiderRead struct{}

func (OutsiderRead) apply(c *change) error {
	c.Outsider = true
	return nil
}

// PushHeld means that the task's newest commit needs approval.
type PushHeld struct{ Hold Hold }

func (f PushHeld) apply(c *change) error {
	if f.Hold.Commit != c.HeadSHA || c.Hold != nil || c.ApprovedSHA == c.HeadSHA || c.Phase.Over() {
		return ErrStale
	}
	c.Hold = &f.Hold
	c.updateNeedsHumanIssue()
	c.waitIfHeld()
	return nil
}

// waitIfHeld asks a person to approve a held push, but only after the local checks have passed. If they fail, the
// revision makes another commit, which needs its own approval.
func (c *change) waitIfHeld() {
	if c.Hold == nil || c.Phase != Checking || !c.Verdict.LocalDone {
		return
	}
	if c.personIsWaiting() {
		c.restart()
		return
	}
	c.enter(WaitingForUser, "The push of "+Short(c.Hold.Commit)+" needs approval. "+strings.Join(c.Hold.Reasons, " "))
	c.updateIssueComment()
	c.reply()
}

// PushApproved is a writer's approval of exactly that commit.
type PushApproved struct{ Commit string }

func (f PushApproved) apply(c *change) error {
	if c.Hold == nil || c.Hold.Commit != f.Commit || c.Phase.Over() {
		return ErrStale
	}
	waited := c.waitsForPush()
	c.Hold = nil
	c.ApprovedSHA = f.Commit
	c.do(Push)
	if waited {
		c.enter(Checking, "")
		c.updateIssueComment()
	}
	return nil
}
