package task

import (
	"slices"
	"strings"
	"time"

	"github.com/handoff/handoff/internal/untrusted"
)

// Submitted is the first fact of every task.
type Submitted struct{}

func (Submitted) apply(c *change) error {
	if c.Phase != "" {
		return ErrStale
	}
	c.CreatedAt = c.now
	c.Inbox = nil
	c.deliver(Message{Text: c.Prompt, Author: c.Requester.Name, Attachments: c.PromptAttachments})
	c.updateIssueComment()
	c.reply()
	c.queue("")
	return nil
}

// Started means that a worker has taken the task. Rules are the repository's current ones.
type Started struct{ Rules Rules }

func (f Started) apply(c *change) error {
	if !c.NeedsAgent() {
		return ErrStale
	}
	if c.Attempts == 0 {
		if !slices.Equal(c.Rules.Checks, f.Rules.Checks) {
			c.Verdict = Verdict{}
		}
		c.takeRules(f.Rules)
	}
	c.finalizeRewinds()
	c.leaveIdleState()
	c.KeptBack = ""
	c.enter(Preparing, "")
	return nil
}

// Prepared means that the workspace is ready. It sets the base and pins of a task that has none.
type Prepared struct {
	BaseRef, BaseSHA, TargetSHA, ForkSHA string
	Pins                                 []Pin
}

func (f Prepared) apply(c *change) error {
	if c.Phase != Preparing {
		return ErrStale
	}
	c.Task = c.WithStart(f)
	c.enter(Working, "")
	return nil
}

// WithStart returns the task with its base and pins set, unless it has them already.
func (t Task) WithStart(start Prepared) Task {
	if t.BaseSHA == "" {
		t.BaseRef = start.BaseRef
		t.BaseSHA = start.BaseSHA
		t.TargetSHA = start.TargetSHA
		t.ForkSHA = start.ForkSHA
		t.Pins = start.Pins
	}
	return t
}

// InboxRead means that the inbox has moved into the conversation.
type InboxRead struct{}

func (InboxRead) apply(c *change) error {
	if c.Phase != Working {
		return ErrStale
	}
	if c.personIsWaiting() {
		c.Attempts = 0
		c.Rounds = nil
	}
	c.Inbox = nil
	c.EndedBlocked = false
	c.ResumedFrom = nil
	return nil
}

// TurnFinished means that a turn succeeded, which resets the count of faults.
type TurnFinished struct{}

func (TurnFinished) apply(c *change) error {
	if c.Phase != Working {
		return ErrStale
	}
	c.forgetFaults()
	return nil
}

// AgentFinished ends an attempt. Commit is the task's newest commit, or empty if it has none.
type AgentFinished struct {
	Commit  string
	Summary string
	// Pictures are those that the summary cites.
	Pictures []Picture
	// Blocked is set if the agent stopped without finishing, and says why.
	Blocked string
	// SkipsHead means that the task's head was withheld when Commit was made, so Commit does not build on it.
	SkipsHead bool
}

func (f AgentFinished) apply(c *change) error {
	if c.Phase != Working {
		return ErrStale
	}
	if f.SkipsHead != c.Withheld() {
		return ErrParentChanged
	}
	unchanged := f.Commit == c.HeadSHA
	revising := c.Attempts > 0
	forFindings := c.countAttempt()
	c.forgetFaults()
	c.Question = nil
	c.Answers = nil
	c.Markers = NoMarkers
	c.Uncommitted = false
	c.EndedBlocked = f.Blocked != ""
	if forFindings && unchanged && c.Verdict.LocalDone && len(c.Verdict.Failures()) == 0 {
		c.addPictures(f.Pictures)
		c.leaveFindings(f.Summary)
		return nil
	}
	c.Summary = f.Summary
	c.committed(f.Commit)
	if !unchanged && f.Commit != "" {
		c.Commits = append(c.Commits, Commit{SHA: f.Commit, Summary: f.Summary, Unpushed: f.Commit != c.PushedSHA})
		// The title was cut from a long prompt, so the agent's title is better.
		if strings.HasSuffix(c.Title, "…") && f.Blocked == "" {
			c.Title, _ = c.Headline(f.Summary)
		}
	}
	c.addPictures(f.Pictures)
	if c.HeadSHA == "" && f.Blocked == "" && c.offersAdoptedWork() {
		c.follow(c.BaseSHA)
	}
	retitled := unchanged && f.Blocked == "" && c.retitle(f.Summary)
	switch {
	case retitled && c.failsOnGitHub():
		c.recheckTitle()
	case unchanged && revising && len(c.Verdict.Failures()) > 0 && !c.personIsWaiting():
		c.escalate(c.checksEscalation("and the agent's revision changed nothing"))
	case f.Blocked != "" && !c.personIsWaiting():
		c.escalate(Escalation{
			Kind: GaveUp, WhatFailed: f.Blocked,
			Evidence: []Evidence{{Title: "The agent's last message", Text: untrusted.Clip(f.Summary, 8000)}},
			NextStep: "Send the agent what it is missing from the task's page, or take the work over.",
		})
	case c.HeadSHA == "", unchanged && c.Verdict.passed():
		c.review()
	default:
		c.checkHead()
	}
	return nil
}

// checkHead has the agent's newest commit published, checked and validated.
func (c *change) checkHead() {
	c.Verdict = Verdict{}
	c.enter(Checking, "")
	c.publishHead()
	c.do(RunSession{})
}

// offersAdoptedWork reports whether an adopted branch's own commits are up for review, even if the agent adds none. A
// comment on GitHub that leads to no change is a question, which needs only its answer.
func (t Task) offersAdoptedWork() bool {
	return t.Adopted() && t.BaseSHA != t.ForkSHA && t.GitHubRequest.Number == 0
}

// LimitReached means that the agent was cut short, by a limit or because it went in circles.
type LimitReached struct{ Limit string }

func (f LimitReached) apply(c *change) error {
	if c.Phase != Working {
		return ErrStale
	}
	c.escalate(Escalation{
		Kind:       TimedOut,
		WhatFailed: f.Limit,
		NextStep:   "Read the end of the log, then send the agent a message that says how to go on.",
	})
	return nil
}

// NotReady means that no task can start, because there is no sandbox, model or disk space. It costs no retry, and the
// task starts by itself once the cause is fixed.
type NotReady struct{ Reason string }

func (f NotReady) apply(c *change) error {
	return c.resumeAfter(notReadyRecheck, untrusted.Sentence(f.Reason))
}

const notReadyRecheck = 10 * time.Second

// HandedOver means that the worker is shutting down. It costs no retry.
type HandedOver struct{}

func (HandedOver) apply(c *change) error {
	return c.resumeAfter(0, "Moving to another worker")
}

// resumeAfter has a worker pick the session up where it was.
func (c *change) resumeAfter(wait time.Duration, reason string) error {
	switch {
	case c.NeedsAgent():
		c.enter(Queued, reason)
	case c.NeedsLocalChecks(), c.ChecksMerge():
		c.Reason = reason
	case c.EvidencePending():
		c.resumeEvidenceAfter(wait, reason)
		return nil
	default:
		return ErrStale
	}
	c.do(RunSession{After: wait})
	return nil
}
