package task

import (
	"maps"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/untrusted"
)

// Asked means that the agent cannot go on without a person. Its turn is saved, and its worker is freed.
type Asked struct{ Question event.Question }

func (f Asked) apply(c *change) error {
	if c.Phase != Working {
		return ErrStale
	}
	c.Question = &f.Question
	c.enter(WaitingForUser, untrusted.Line(f.Question.Text, 300))
	c.updateIssueComment()
	c.reply()
	return nil
}

// Answered is a person's reply to the question with that ID.
type Answered struct {
	ID          string
	Answer      event.Answer
	By          Person
	Attachments []event.Attachment
}

func (f Answered) apply(c *change) error {
	if !c.Awaits(f.ID) {
		return ErrStale
	}
	if f.Answer.Text != "" || len(f.Attachments) > 0 {
		c.askedBy(f.By)
	}
	withFiles := Message{Text: attachedToAnswer, Author: f.Answer.By, Attachments: f.Attachments}
	if c.Question.Tool != "" && f.Answer.Text != "" {
		withFiles.Text = f.Answer.Text // The message makes the agent skip the call, and with it the denial's text.
	}
	c.deliverIfAttached(withFiles)
	c.answer(f.Answer)
	c.expirePins()
	c.queue("")
	c.updateIssueComment()
	return nil
}

// Awaits reports whether the task is waiting for the answer to that question.
func (t Task) Awaits(questionID string) bool {
	return t.Phase == WaitingForUser && t.Question != nil && t.Question.ID == questionID
}

func (c *change) answer(answer event.Answer) {
	answers := map[string]event.Answer{c.Question.ID: answer}
	maps.Copy(answers, c.Answers)
	c.Answers = answers
	c.Question = nil
}

// answerWith uses a message as the answer to the open question, and reports whether the message was consumed. A message
// never approves a tool call: the call is denied, and the message goes to the inbox.
func (c *change) answerWith(message Message) bool {
	if c.Question == nil {
		return false
	}
	answer := event.Answer{By: message.Author}
	isQuestion := c.Question.Tool == ""
	if isQuestion {
		answer.Text = message.Text
	}
	c.answer(answer)
	return isQuestion
}
