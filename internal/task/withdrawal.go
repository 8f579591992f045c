package task

import (
	"slices"

	"github.com/handoff/handoff/internal/event"
)

// maxWithdrawn is how many withdrawn messages a task remembers.
const maxWithdrawn = 50

// Sending is what it takes to withdraw a message. Only a plain message has one: a prompt, an answer or a review does
// more than talk to the agent.
type Sending struct {
	ID string `json:"id"`
	By Person `json:"by"`
	// NewAttachments are the message's files that the task did not have yet.
	NewAttachments []event.Attachment `json:"new_attachments,omitempty"`
	// WantedPullRequest means that the task wants a pull request only because of this message.
	WantedPullRequest bool `json:"wanted_pull_request,omitempty"`
}

// IdleState is the state of an idle task that a message resumed. It is kept until the agent reads the message, so that
// withdrawing the message does not leave the agent running.
type IdleState struct {
	Phase      Phase       `json:"phase"`
	Reason     string      `json:"reason,omitempty"`
	Escalation *Escalation `json:"escalation,omitempty"`
	Attempts   int         `json:"attempts,omitempty"`
	Head       string      `json:"head,omitempty"`
	BaseMerge  BaseMerge   `json:"base_merge,omitempty"`
	// Left means that a worker has started since, so the task cannot simply go back.
	Left bool `json:"left,omitempty"`
}

// idleState returns the state to go back to, or nil if the task goes on by itself once a message has come.
func (t Task) idleState() *IdleState {
	if !t.Phase.Idle() && !t.AwaitsPlanApproval() {
		return nil
	}
	return &IdleState{
		Phase: t.Phase, Reason: t.Reason, Escalation: t.Escalation, Attempts: t.Attempts, Head: t.HeadSHA,
		BaseMerge: t.BaseMerge,
	}
}

// leaveIdleState notes that a worker has started on a task that a message resumed.
func (c *change) leaveIdleState() {
	if c.ResumedFrom != nil {
		c.ResumedFrom = &IdleState{Left: true}
	}
}

// sent returns the fact's message, with a note of what it is about to change.
func (f MessageReceived) sent(t Task) Message {
	message := f.Message
	if f.ID == "" {
		return message
	}
	known := func(a event.Attachment) bool { return slices.Contains(t.Attachments, a) }
	message.Sending = &Sending{
		ID:                f.ID,
		By:                f.By,
		NewAttachments:    slices.DeleteFunc(slices.Clone(message.Attachments), known),
		WantedPullRequest: f.WantsPullRequest && !t.WantsPullRequest,
	}
	return message
}

// Unread returns the unread message with that ID.
func (c Conversation) Unread(id string) (Message, bool) {
	for _, message := range c.Inbox {
		if message.Sending != nil && message.Sending.ID == id {
			return message, true
		}
	}
	return Message{}, false
}

// MessageWithdrawn takes back a message that the agent has not read. Only its sender can.
type MessageWithdrawn struct {
	ID string
	By Person
}

func (MessageWithdrawn) action(Task) Action {
	return Action{Name: "task.message_withdrawn", Told: "withdrew a message before the agent read it"}
}

func (f MessageWithdrawn) apply(c *change) error {
	message, unread := c.Unread(f.ID)
	if !unread || !message.Sending.By.Is(f.By) || c.Phase.Over() {
		return ErrStale
	}
	c.Inbox = slices.DeleteFunc(c.Inbox, func(m Message) bool { return m.Sending == message.Sending })
	c.Withdrawn = append([]string{f.ID}, c.Withdrawn[:min(len(c.Withdrawn), maxWithdrawn-1)]...)
	c.Attachments = slices.DeleteFunc(slices.Clone(c.Attachments), func(a event.Attachment) bool {
		carries := func(m Message) bool { return slices.Contains(m.Attachments, a) }
		return slices.Contains(message.Sending.NewAttachments, a) && !slices.ContainsFunc(c.Inbox, carries)
	})
	asksToo := func(m Message) bool { return m.Author != "" && AsksForPullRequest(m.Text) }
	if message.Sending.WantedPullRequest && !c.PullRequest.Exists() && !slices.ContainsFunc(c.Inbox, asksToo) {
		c.WantsPullRequest = false
	}
	if c.ResumedFrom != nil && c.NeedsAgent() && !c.personIsWaiting() {
		c.returnToIdle(f.By)
	}
	return nil
}

// returnToIdle ends the run that only withdrawn messages asked for.
func (c *change) returnToIdle(by Person) {
	idle := *c.ResumedFrom
	c.ResumedFrom = nil
	if idle.Left || idle.Head != c.HeadSHA {
		c.enter(Stopped, by.Name+" withdrew the message that had resumed the task")
		c.interrupt()
	} else {
		c.enter(idle.Phase, idle.Reason)
		c.Escalation = idle.Escalation
		c.Attempts = idle.Attempts
		c.BaseMerge = idle.BaseMerge
		c.do(EndSession{})
	}
	c.updateIssueComment()
}
