package task

import "fmt"

// BaseCompared means that Handoff has compared Commit with the newest commit of the base branch.
type BaseCompared struct {
	Commit             string
	Behind, Conflicted bool
}

func (f BaseCompared) apply(c *change) error {
	// Where there is a pull request, GitHub says whether it conflicts.
	conflicted := f.Conflicted
	if c.PullRequest.Exists() {
		conflicted = c.Conflicted
	}
	unchanged := c.Behind == f.Behind && c.Conflicted == conflicted
	if unchanged || f.Commit != c.HeadSHA || c.BaseMerge != NoMerge || c.Phase.Over() {
		return ErrStale
	}
	c.Behind = f.Behind
	c.Conflicted = conflicted
	return nil
}

// MergedByHand means that someone has merged Commit into a plain git repository's base branch, without Handoff.
type MergedByHand struct {
	Commit  string
	Landing Landing
}

func (f MergedByHand) apply(c *change) error {
	if f.Commit != c.HeadSHA || c.Phase.Over() {
		return ErrStale
	}
	c.Review.Landing = f.Landing
	return PullRequestEnded{Merged: true}.apply(c)
}

func (f MergedByHand) action(t Task) Action {
	return Action{Name: "branch.merged", Detail: f.Commit + " into " + t.BaseRef}
}

// CanUpdateBranch reports whether the task is idle, with commits that the base can be merged into.
func (t Task) CanUpdateBranch() bool {
	return t.Phase.Idle() && t.HeadSHA != "" && t.BaseMerge == NoMerge && !t.Unresolved()
}

// OffersUpdate reports whether to show Update branch. A known conflict has a button of its own.
func (t Task) OffersUpdate() bool { return t.CanUpdateBranch() && !t.Conflicted }

// Updating reports whether the task is busy with a merge of its base, or with the checks of one.
func (t Task) Updating() bool {
	if t.NeedsAgent() {
		return t.BaseMerge != NoMerge
	}
	return t.Phase.in(Checking, WaitingForUser) && t.Paused != nil && t.Paused.ForUpdate
}

// BranchUpdated means that the restoration's Head merges the base branch, at Base, without conflicts.
type BranchUpdated struct {
	Restoration
	Base string
	// OnlyMerges means that the followed commit adds nothing but clean merges of the base.
	OnlyMerges bool
}

func (f BranchUpdated) apply(c *change) error {
	if !f.fits(c) || !c.CanUpdateBranch() {
		return ErrStale
	}
	c.CutShort = c.agentIsUnfinished()
	c.endPause()
	c.setAside(c.Question, c.Escalation)
	c.Paused.ForUpdate = true
	c.includeBase(f.Base)
	c.Conflicted = false
	f.Notice = fmt.Sprintf("Handoff merged origin/%s, at %s, into your branch. %s", c.BaseRef, Short(f.Base), f.Notice)
	before := c.HeadSHA
	c.restore(f.Restoration)
	if f.Followed == "" || f.OnlyMerges {
		c.keepApprovals(before)
	}
	return nil
}

func (f BranchUpdated) action(t Task) Action {
	return Action{
		Name:   "task.branch_updated",
		Detail: "Now at " + t.Tip(),
		Told:   "merged " + t.BaseRef + ", at " + Short(f.Base) + ", into the branch",
	}
}

// UpdateConflicted means that a person's update of the branch met conflicts, which the agent is to resolve.
type UpdateConflicted struct{ By Person }

func (f UpdateConflicted) apply(c *change) error {
	if !c.CanUpdateBranch() {
		return ErrStale
	}
	c.Conflicted = true
	request := Message{Text: ResolveConflictsRequest, Author: f.By.Name}
	return MessageReceived{Message: request, By: f.By, MergeBase: true}.apply(c)
}

func (UpdateConflicted) action(Task) Action {
	return Action{Name: "task.message_sent", Detail: ResolveConflictsRequest}
}

// ResolveConflictsRequest is the message that the agent gets when a person has it resolve conflicts.
const ResolveConflictsRequest = "Resolve the conflicts with the base branch."

// includeBase records that the task's files now include the base branch at commit.
func (c *change) includeBase(commit string) {
	c.TargetSHA = commit
	c.ForkSHA = commit
	c.BaseFailures = nil
	c.BaseSymptoms = nil
	c.Behind = false
}
