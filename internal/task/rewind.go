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
	// Unattended means that a rewind or a revert made HeadSHA, so a failed check does not start the agent.
	Unattended bool `json:"unattended,omitempty"`
	// CutShort means that the agent had not finished when it was rewound. After the checks, the task is Stopped.
	CutShort  bool       `json:"cut_short,omitempty"`
	Collected Collection `json:"collected,omitzero"`
}

// Rewind is a rewind, or the revert of an attempt, with what an undo needs.
type Rewind struct {
	// Turn is the first that left the conversation. It is 0 for a revert, which keeps the conversation.
	Turn int `json:"turn,omitempty"`
	// Before and After are the trees on either side of it, or empty if it kept the files.
	Before string `json:"before,omitempty"`
	After  string `json:"after,omitempty"`
	// Commits are the attempts that it marked as rewound.
	Commits []string `json:"commits,omitempty"`
	// Plan is set if the rewind went to before it.
	Plan Plan `json:"plan,omitzero"`
	// The rest is the task's, as it was.
	Summary  string                  `json:"summary,omitempty"`
	Inbox    []Message               `json:"inbox,omitempty"`
	Question *event.Question         `json:"question,omitempty"`
	Answers  map[string]event.Answer `json:"answers,omitempty"`
}

// CanRewind reports whether the task has a history that no agent is adding to. The checks of one rewind do not hold up the next.
func (t Task) CanRewind() bool {
	atRest := t.Phase.Idle() || t.Phase == WaitingForUser || t.Phase == Checking && t.Unattended && !t.personIsWaiting()
	return atRest && t.BaseSHA != "" && !t.TestsSetup()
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
	// UpdatedAt and Restorations are the task's that it was worked out from.
	UpdatedAt    time.Time
	Restorations int
	// Title says what was done, and By who asked for it.
	Title, By string
	// Followed is a person's commit that it builds on, if the branch had moved.
	Followed string
	// Head is the task's newest commit from then on.
	Head string
	// Notice is for the agent, when it next runs.
	Notice string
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
	undo := f.Rewind
	undo.Summary = c.Summary
	undo.Inbox = c.Inbox
	undo.Question = c.Question
	undo.Answers = c.Answers
	c.Inbox = nil
	c.Question = nil
	c.Answers = nil
	if undo.Turn == 0 || c.Unattended ||
		c.Collected.Commit != "" { // What Handoff has yet to say is not about the rewound turns.
		c.Inbox = slices.DeleteFunc(slices.Clone(undo.Inbox), func(m Message) bool { return m.Author != "" })
	}
	undo.Plan = c.lapsePlan(undo.Turn)
	c.Rewinds = append(slices.Clone(c.Rewinds), undo)
	c.markRewound(undo.Commits, true)
	if len(undo.Commits) > 0 {
		c.Summary = ""
		if standing := c.CurrentAttempts(); len(standing) > 0 {
			c.Summary = standing[len(standing)-1].Summary
		}
	}
	c.restore(f.Restoration)
	return nil
}

func (t Task) agentIsUnfinished() bool {
	return t.Phase == Stopped || t.Question != nil || t.Phase == NeedsHuman && t.Escalation.Kind != ChecksFailed
}

// RewindUndone brings back what the newest rewind took.
type RewindUndone struct{ Restoration }

func (f RewindUndone) apply(c *change) error {
	if !f.fits(c) || !c.CanUndoRewind() {
		return ErrStale
	}
	undo := c.LastRewind()
	c.Rewinds = slices.Clone(c.Rewinds[:len(c.Rewinds)-1])
	c.Summary = undo.Summary
	c.Inbox = slices.Clone(undo.Inbox)
	c.Answers = undo.Answers
	c.Plan = cmp.Or(undo.Plan, c.Plan)
	c.markRewound(undo.Commits, false)
	c.restore(f.Restoration)
	if c.personIsWaiting() && c.Phase == Checking { // A message that was stopped must not start the agent by itself.
		c.Inbox = slices.DeleteFunc(c.Inbox, func(m Message) bool { return m.Author != "" })
	}
	// While checks run, the agent is left to ask again when it resumes.
	if undo.Question != nil && c.Phase != Checking {
		c.Question = undo.Question
		c.enter(WaitingForUser, untrusted.Line(undo.Question.Text, 300))
	}
	if planWaited := undo.Plan.Text != "" && c.Planning() && !c.CutShort; planWaited && c.Phase == Stopped {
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

// restore has a new head pushed and checked, with no agent behind it.
func (c *change) restore(r Restoration) {
	before := c.HeadSHA
	withheld := c.Withheld()
	c.Restorations++
	if r.Notice != "" {
		c.Inbox = append(c.Inbox, Message{Text: r.Notice})
	}
	if r.Followed != "" {
		c.follow(r.Followed)
	}
	if r.Head != c.HeadSHA && r.Head != c.PushedSHA {
		c.moveHead(r.Head)
		c.Commits = append(c.Commits, Commit{SHA: r.Head, Summary: r.Title, Unpushed: true, Restores: true})
	}
	c.moveHead(r.Head)
	switch {
	case c.HeadSHA != before && c.HeadSHA != "" && !c.Merging() && !c.Unresolved():
		c.do(EndSession{})
		c.checkUnattended()
	case c.Phase.in(Checking, InReview) && c.HeadSHA == before:
		c.updatePullRequest()
	case c.Phase == WaitingForUser && withheld && c.Hold != nil && c.Verdict.LocalDone:
		c.enter(Checking, "")
		c.waitIfHeld()
	default:
		c.enter(Stopped, r.Title+", by "+r.By)
		c.interrupt() // Any saving of work that was under way is now stale.
		c.updatePullRequest()
		c.settle()
	}
}

func (c *change) checkUnattended() {
	c.Unattended = true
	c.Outages = 0
	c.PhaseSince = c.now
	c.enter(Checking, "")
	c.publishHead()
	c.do(RunSession{})
}

// restAfterFailure leaves failing checks to the person who asked for these very files.
func (c *change) restAfterFailure(failures []CheckResult) {
	if c.personIsWaiting() {
		c.restart()
		return
	}
	c.restAfterChecks(
		"Checks fail on " + Short(c.HeadSHA) + ": " + untrusted.Line(strings.Join(namesOf(failures), ", "), 200) +
			". The agent was not asked to fix them; send it a message if it should.",
	)
}

func (c *change) restAfterChecks(reason string) {
	if c.CutShort {
		c.enter(Stopped, reason)
	} else {
		c.enter(InReview, reason)
	}
	c.settle()
}

// TurnKept means that a turn that ended just before a stop has been stored after it, and before the task went on.
type TurnKept struct{}

func (TurnKept) apply(c *change) error {
	if !c.Phase.in(Stopped, Queued) {
		return ErrStale
	}
	c.Restorations++ // Whatever was worked out from the older files is now stale.
	if c.Phase == Stopped {
		c.do(SaveWork)
	}
	return nil
}

// agentGoesOn makes the rewinds so far final.
func (c *change) agentGoesOn() {
	c.Unattended = false
	c.CutShort = false
	c.Rewinds = nil
}
