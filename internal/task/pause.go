package task

import (
	"slices"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/untrusted"
)

// Pause is what an idle task was waiting for. It is set aside while the checks of an undo or of an update run, so that
// an unread message does not start an agent that a person had stopped.
type Pause struct {
	Unread     []Message       `json:"unread,omitempty"`
	Question   *event.Question `json:"question,omitempty"`
	Escalation *Escalation     `json:"escalation,omitempty"`
	// ForUpdate means that the checks are those of an update.
	ForUpdate bool `json:"for_update,omitempty"`
}

// setAside moves people's unread messages, the question and the escalation into the task's Pause.
func (c *change) setAside(question *event.Question, escalation *Escalation) {
	c.Paused = &Pause{Question: question, Escalation: escalation}
	var notices []Message
	for _, message := range c.Inbox {
		if message.Author == "" {
			notices = append(notices, message)
		} else {
			c.Paused.Unread = append(c.Paused.Unread, message)
		}
	}
	c.Inbox = notices
	c.Question = nil
}

// endPause returns the messages that were set aside to the inbox, and gives the rest to the caller.
func (c *change) endPause() (paused Pause) {
	if c.Paused != nil {
		paused = *c.Paused
	}
	c.Paused = nil
	c.Inbox = slices.Concat(paused.Unread, c.Inbox)
	return paused
}

// waitAgain brings back what was set aside, and reports whether that has decided the task's phase. An escalation for
// failed checks is over if the checks have now passed.
func (c *change) waitAgain() bool {
	paused := c.endPause()
	switch {
	case paused.Question != nil:
		c.Question = paused.Question
		c.enter(WaitingForUser, untrusted.Line(paused.Question.Text, 300))
	case paused.Escalation != nil && (!paused.Escalation.isForChecks() || !c.Verdict.passed()):
		c.enter(NeedsHuman, paused.Escalation.WhatFailed)
		c.Escalation = paused.Escalation
		c.updateNeedsHumanIssue()
	default:
		return false
	}
	c.updateIssueComment()
	return true
}
