package task

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/untrusted"
)

// LeftBehind is the kind of flag for a concern that the agent was told of, and did not settle.
const LeftBehind = "left_behind"

// maxReminders ends the exchange with an agent that settles each concern by causing another.
const maxReminders = 3

// Concern is something that the agent should put right before its work is committed.
type Concern struct {
	// Key identifies the concern. The agent is told of each key once.
	Key string
	// Problem is a sentence for the agent and for reviewers. Advice says what the agent can do, and Output is what a
	// program printed.
	Problem, Advice, Output string
	// Blocks means that a commit would be wrong. If such a concern stays, the task escalates. Any other is flagged,
	// unless it is Unflagged because something else will report it.
	Blocks, Unflagged bool
	// Rejects marks a blocking concern about the files themselves. Only the next try at a commit shows that it is over.
	Rejects bool
	// Paths are the files that the concern is about, if it names any.
	Paths []string
	// Finding is set for a concern that reviewers see as a finding too.
	Finding *Finding
}

// ConcernAbout returns one concern about the paths, or none if there are none.
func ConcernAbout(paths []string, problem, advice string) []Concern {
	if len(paths) == 0 {
		return nil
	}
	problem = fmt.Sprintf(problem, Listed(paths))
	return []Concern{{Key: ConcernKey(problem), Problem: problem, Advice: advice, Paths: paths}}
}

// ConcernKey makes a Key of a text.
func ConcernKey(text string) string { return fmt.Sprintf("%.8x", sha256.Sum256([]byte(text))) }

// Listed names paths in a Problem.
func Listed(paths []string) string { return untrusted.Line(strings.Join(paths, ", "), 1000) }

// CommitState is what stands between the agent's files and a commit.
type CommitState struct {
	// Told has the keys of the concerns that the agent knows of.
	Told []string `json:"told,omitempty"`
	// Reminders counts how often the agent was sent back since the last commit or escalation.
	Reminders int `json:"reminders,omitempty"`
	// Unsettled means that the agent is in the middle of a git operation, or has left its branch.
	Unsettled bool `json:"unsettled,omitempty"`
	// Rejection is the problem that kept the files from being committed, such as a git hook's refusal.
	Rejection string `json:"rejection,omitempty"`
	// Uncommitted means that an interruption or a rewind has left work in the files that HeadSHA lacks.
	Uncommitted bool `json:"uncommitted,omitempty"`
	// KeptBack is the reason, as the log has given it since the agent last ran, why that work was not committed.
	KeptBack string `json:"kept_back,omitempty"`
}

// WhyKeptBack says why the files of an interrupted attempt must not be committed. It is empty if nothing is known
// against them.
func (t Task) WhyKeptBack() string {
	switch {
	case t.Unsettled:
		return "The agent is in the middle of a git operation, or is not on its branch."
	case t.Rejection != "":
		return t.Rejection
	case t.Guest():
		return "Unchecked work is never pushed to a person's pull request."
	}
	return ""
}

// MustRaise reports whether the concerns keep the work from being committed now.
func (s CommitState) MustRaise(concerns []Concern) bool {
	return s.hasNews(concerns) || slices.ContainsFunc(concerns, func(c Concern) bool { return c.Blocks })
}

func (s CommitState) hasNews(concerns []Concern) bool {
	return s.Reminders < maxReminders &&
		slices.ContainsFunc(concerns, func(c Concern) bool { return !slices.Contains(s.Told, c.Key) })
}

// ConcernsRaised means that the agent answered, and that MustRaise holds. It costs no attempt.
type ConcernsRaised struct{ Concerns []Concern }

func (f ConcernsRaised) apply(c *change) error {
	if c.Phase != Working {
		return ErrStale
	}
	c.takeUncommittedFindings(f.Concerns)
	var blocking []Concern
	for _, concern := range f.Concerns {
		if !concern.Blocks {
			continue
		}
		blocking = append(blocking, concern)
		c.Uncommitted = true
		if concern.Rejects {
			c.Rejection = concern.Problem
		} else {
			c.Unsettled = true
		}
	}
	if c.hasNews(f.Concerns) || len(blocking) == 0 {
		c.remind(f.Concerns)
		c.queue("Getting ready to commit")
		return nil
	}
	// A person's message comes next. The agent hears of these concerns again only if they outlast its work on that.
	c.Reminders = 0
	c.Told = slices.DeleteFunc(slices.Clone(c.Told), func(key string) bool {
		return slices.ContainsFunc(blocking, func(concern Concern) bool { return concern.Key == key })
	})
	if c.personIsWaiting() {
		c.queue("")
		return nil
	}
	report := Escalation{
		Kind:       GaveUp,
		WhatFailed: untrusted.Line("The work cannot be committed. "+blocking[0].Problem, 300),
		Tried:      []string{"Handoff told the agent and gave it another go. Its work is kept, and was not pushed."},
		NextStep:   "Read the end of the log, then send the agent a message that says how to go on.",
	}
	if blocking[0].Output != "" {
		report.Evidence = []Evidence{{Title: "The output", Text: blocking[0].Output}}
	}
	c.escalate(report)
	return nil
}

// remind tells the agent of the concerns.
func (c *change) remind(concerns []Concern) {
	// Part of the work may be committed already, as it is after a stop.
	paragraphs := []string{"Your work needs attention before Handoff can finish it."}
	for _, concern := range concerns {
		paragraphs = append(paragraphs, concern.Problem+" "+concern.Advice)
		if concern.Output != "" {
			paragraphs = append(paragraphs, untrusted.Fence(concern.Output))
		}
		if !slices.Contains(c.Told, concern.Key) {
			c.Told = append(slices.Clone(c.Told), concern.Key)
		}
	}
	paragraphs = append(paragraphs, "Then give your whole final message again.")
	c.Inbox = append(c.Inbox, Message{Text: strings.Join(paragraphs, "\n\n")})
	c.Reminders++
}

// ConcernsLeft means that the work is about to be committed, despite these concerns. They replace any earlier ones.
type ConcernsLeft struct{ Concerns []Concern }

func (f ConcernsLeft) apply(c *change) error {
	if c.Phase != Working {
		return ErrStale
	}
	c.takeUncommittedFindings(f.Concerns)
	c.CommitState = CommitState{}
	c.dropFlags(LeftBehind)
	for _, concern := range f.Concerns {
		c.Told = append(c.Told, concern.Key)
		if !concern.Unflagged {
			c.Flags = append(c.Flags, Flag{Kind: LeftBehind, Detail: concern.Problem}.About(concern.Paths))
		}
	}
	return nil
}

// SettledChanged means that the agent has begun or ended a git operation, or has left or rejoined its branch.
type SettledChanged struct{ Settled bool }

func (f SettledChanged) apply(c *change) error {
	c.Unsettled = !f.Settled
	return nil
}

// BaseFollowed means that the agent's own merge or rebase has brought the base into its files, up to Commit. If the
// agent undid that, Commit is the one that the task's branch has already, and Undone is set.
type BaseFollowed struct {
	Commit string
	Undone bool
	// Behind and Conflicted say how the branch stands to its base once the merge is undone.
	Behind, Conflicted bool
}

func (f BaseFollowed) apply(c *change) error {
	c.TargetSHA = f.Commit
	c.ForkSHA = f.Commit
	c.BaseFailures = nil
	c.BaseSymptoms = nil
	switch {
	case c.BaseMerge == MergeWanted: // A person's request is still to be carried out.
	case f.Undone:
		c.BaseMerge = NoMerge
		c.Behind = f.Behind
		if !c.PullRequest.Exists() { // Otherwise GitHub says whether it conflicts.
			c.Conflicted = f.Conflicted
		}
	default:
		c.BaseMerge = MergeUncommitted
	}
	return nil
}
