package task

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/untrusted"
)

// RewindState is what rewinds and the collection of old checkpoints have done to the task.
type RewindState struct {
	// Rewinds lists the rewinds since the agent last ran, oldest first. They can still be undone.
	Rewinds []Rewind `json:"rewinds,omitempty"`
	// Restorations counts the times that the files were replaced while no agent ran: by a rewind, a revert, an undo
	// or TurnKept. Work that read the files compares it to learn whether they have changed since.
	Restorations int `json:"restorations,omitempty"`
	// Unattended means that a rewind, a revert or an update made HeadSHA, so a failed check does not start the agent.
	Unattended bool `json:"unattended,omitempty"`
	// CutShort means that the agent had not finished before a rewind or an update, so the task does not go to review.
	CutShort bool `json:"cut_short,omitempty"`
	// Paused is what the task goes back to after the checks of an undo or of an update.
	Paused    *Pause     `json:"paused,omitempty"`
	Collected Collection `json:"collected,omitzero"`
}

// Rewind is a rewind, or the revert of an attempt, with what an undo needs.
type Rewind struct {
	// Turn is the first turn that was removed from the conversation. It is 0 for a revert, which removes none.
	Turn int `json:"turn,omitempty"`
	// Before and After are the trees before and after the rewind, or empty if the files were kept.
	Before string `json:"before,omitempty"`
	After  string `json:"after,omitempty"`
	// Commits are the attempts that were marked as rewound.
	Commits []string `json:"commits,omitempty"`
	// Plan is the plan that the rewind dropped, if any.
	Plan Plan `json:"plan,omitzero"`
	// The remaining fields hold the task's values from before the rewind.
	Head       string                  `json:"head,omitempty"`
	Rejection  string                  `json:"rejection,omitempty"`
	Summary    string                  `json:"summary,omitempty"`
	Inbox      []Message               `json:"inbox,omitempty"`
	Question   *event.Question         `json:"question,omitempty"`
	Answers    map[string]event.Answer `json:"answers,omitempty"`
	Escalation *Escalation             `json:"escalation,omitempty"`
	Validation Validation              `json:"validation,omitzero"`
	Rounds     FindingRounds           `json:"rounds,omitzero"`
}

// CanRewind reports whether the task has started and no agent is running. The checks that follow one rewind do not
// block the next rewind.
func (t Task) CanRewind() bool {
	idle := t.Phase.Idle() || t.Phase == WaitingForUser || t.Phase == Checking && t.Unattended && !t.personIsWaiting()
	return idle && t.BaseSHA != "" && !t.TestsSetup()
}

// CanUndoRewind reports whether the newest rewind or revert can be undone, which it can until the agent goes on.
func (t Task) CanUndoRewind() bool { return t.CanRewind() && len(t.Rewinds) > 0 }

// LastRewind returns the newest rewind that can be undone, or a zero one.
func (t Task) LastRewind() Rewind {
	if len(t.Rewinds) == 0 {
		return Rewind{}
	}
	return t.Rewinds[len(t.Rewinds)-1]
}

// Restoration is what a rewind or an undo did to the branch.
type Restoration struct {
	// UpdatedAt and Restorations are the task's values when the restoration was planned. It is stale if they have
	// changed.
	UpdatedAt    time.Time
	Restorations int
	// Title says what was done, and By who asked for it.
	Title, By string
	// Followed is the commit that a person pushed meanwhile, if any. The restoration builds on it.
	Followed string
	// Fork is the branch's merge base with its base, if a person's merge or rebase has moved it.
	Fork string
	// Head is the task's newest commit from then on.
	Head string
	// Uncommitted means that the files have work that Head lacks.
	Uncommitted bool
	// Merged means that Head has the merge of the base that only the files had.
	Merged bool
	// Notice is for the agent, when it next runs.
	Notice string
	// Rules, if set, are the repository's current ones. A new Head is checked by them.
	Rules *Rules
}

func (r Restoration) fits(c *change) bool {
	return c.CanRewind() && c.UpdatedAt.Equal(r.UpdatedAt) && c.Restorations == r.Restorations
}

// Rewound takes back turns or an attempt.
type Rewound struct {
	Restoration
	Rewind Rewind
}

func (f Rewound) apply(c *change) error {
	if !f.fits(c) {
		return ErrStale
	}
	c.CutShort = c.CutShort || len(c.Rewinds) == 0 && c.agentIsUnfinished()
	// A rewind ends the git operation, so git no longer knows which files have its markers.
	if c.Unsettled {
		c.Markers = max(c.Markers, MarkersLeft)
	}
	paused := c.endPause()
	undo := f.Rewind
	undo.Escalation = cmp.Or(c.Escalation, paused.Escalation)
	undo.Head = cmp.Or(f.Followed, c.Tip())
	undo.Rejection = c.Rejection
	if undo.Before != undo.After && !f.Uncommitted {
		c.Rejection = ""
	}
	undo.Summary = c.Summary
	undo.Inbox = c.Inbox
	undo.Question = cmp.Or(c.Question, paused.Question)
	undo.Answers = c.Answers
	undo.Validation = c.Validation
	undo.Rounds = c.FindingRounds
	c.rewindFindings(undo, f.Head)
	c.Inbox = nil
	c.Question = nil
	c.Answers = nil
	// Handoff's own unread notices are kept when they are not about the rewound turns.
	if undo.Turn == 0 || c.Unattended || c.Collected.Commit != "" {
		c.Inbox = slices.DeleteFunc(slices.Clone(undo.Inbox), func(m Message) bool {
			return m.Author != "" || m.Commit != "" && f.Head != c.HeadSHA
		})
	}
	c.forgetUnreadRound(undo.Inbox)
	undo.Plan = c.dropPlan(undo.Turn)
	c.Rewinds = append(slices.Clone(c.Rewinds), undo)
	c.markRewound(undo.Commits, true)
	if len(undo.Commits) > 0 {
		c.Summary = ""
		if current := c.CurrentAttempts(); len(current) > 0 {
			c.Summary = current[len(current)-1].Summary
		}
	}
	c.restore(f.Restoration)
	return nil
}

func (t Task) agentIsUnfinished() bool {
	return t.Phase == Stopped || t.Question != nil || t.Phase == NeedsHuman && !t.Escalation.isForChecks()
}

// RewindUndone brings back what the newest rewind took.
type RewindUndone struct{ Restoration }

func (f RewindUndone) apply(c *change) error {
	if !f.fits(c) || !c.CanUndoRewind() {
		return ErrStale
	}
	undo := c.LastRewind()
	c.Rewinds = slices.Clone(c.Rewinds[:len(c.Rewinds)-1])
	c.Rejection = undo.Rejection
	c.Summary = undo.Summary
	c.Inbox = slices.Clone(undo.Inbox)
	c.Answers = undo.Answers
	c.Validation = undo.Validation
	c.FindingRounds = undo.Rounds
	c.Plan = cmp.Or(undo.Plan, c.Plan)
	c.markRewound(undo.Commits, false)
	c.setAside(undo.Question, undo.Escalation)
	c.restore(f.Restoration)
	planWaited := undo.Plan.Text != "" && c.Planning() && !c.CutShort
	if planWaited && c.Phase == Stopped {
		c.enter(WaitingForUser, planWaits)
	}
	return nil
}

func (c *change) markRewound(commits []string, rewound bool) {
	for i := range c.Commits {
		if slices.Contains(commits, c.Commits[i].SHA) {
			c.Commits[i].Rewound = rewound
		}
	}
}

// restore applies a rewind or an undo to the branch. A new head is pushed and checked, without running the agent.
func (c *change) restore(r Restoration) {
	before := c.HeadSHA
	withheld := c.Withheld()
	c.Restorations++
	c.Uncommitted = r.Uncommitted
	if r.Merged {
		c.BaseMerge = NoMerge
	}
	if r.Notice != "" {
		c.Inbox = append(c.Inbox, Message{Text: r.Notice})
	}
	if r.Followed != "" {
		c.follow(r.Followed)
	}
	if r.Fork != "" {
		c.ForkSHA = r.Fork
		c.BaseFailures = nil
		c.BaseSymptoms = nil
	}
	if r.Head != c.HeadSHA && r.Head != c.PushedSHA {
		c.moveHead(r.Head)
		c.Commits = append(c.Commits, Commit{SHA: r.Head, Summary: r.Title, Unpushed: true, Restores: true})
	}
	c.moveHead(r.Head)
	switch {
	case c.HeadSHA != before && c.HeadSHA != "" && !c.Merging() && !c.Unresolved():
		if r.Rules != nil {
			c.takeRules(*r.Rules)
		}
		c.do(EndSession{})
		c.checkUnattended()
	case c.Phase.in(Checking, InReview) && c.HeadSHA == before:
		c.updatePullRequest()
	case c.Phase == WaitingForUser && withheld && c.Hold != nil && c.Verdict.LocalDone:
		c.enter(Checking, "")
		c.waitIfHeld()
	default:
		c.enter(Stopped, r.Title+", by "+r.By)
		// A SaveWork that was under way read the old files and is now stale, so schedule another.
		c.interrupt()
		c.updatePullRequest()
		c.settle()
	}
	if c.Phase.Idle() {
		c.waitAgain()
	}
}

func (c *change) checkUnattended() {
	c.Unattended = true
	c.forgetFaults()
	c.expirePins()
	c.PhaseSince = c.now
	c.enter(Checking, "")
	c.publishHead()
	c.do(RunSession{})
}

// idleAfterFailure reports failed checks without starting the agent. A person chose exactly these files, so a revision
// would undo their choice.
func (c *change) idleAfterFailure(failures []CheckResult) {
	if c.personIsWaiting() {
		c.restart()
		return
	}
	c.idleAfterChecks(
		"Checks fail on " + Short(c.HeadSHA) + ": " + untrusted.Line(strings.Join(namesOf(failures), ", "), 200) +
			". The agent was not asked to fix them; send it a message if it should.",
	)
}

func (c *change) idleAfterChecks(reason string) {
	if c.waitAgain() {
		return
	}
	if c.CutShort {
		c.enter(Stopped, reason)
	} else {
		c.enter(InReview, reason)
	}
	c.settle()
}

// TurnKept means that a stopped worker has stored its last finished turn, after the stop and before the task resumed.
type TurnKept struct{}

func (TurnKept) apply(c *change) error {
	if !c.Phase.in(Stopped, Queued, Working) { // A rename pauses a session, and leaves the task working.
		return ErrStale
	}
	c.Restorations++ // Any rewind or commit that was prepared from the older files is now stale.
	if c.Phase == Stopped {
		c.do(SaveWork)
	}
	return nil
}

// finalizeRewinds ends the time in which the rewinds so far can be undone.
func (c *change) finalizeRewinds() {
	c.endPause()
	c.Unattended = false
	c.CutShort = false
	c.Rewinds = nil
}
