package task

import (
	"slices"

	"github.com/handoff/handoff/internal/event"
)

// MaxAttachments is the most files that people can send to one task. Every workspace of the task gets them all.
const MaxAttachments = 200

// attachedToAnswer is the text of the message that carries an answer's attachments, since a tool's result cannot.
const attachedToAnswer = "These attachments belong to my answer."

// Equal reports whether both messages say the same, with the same attachments.
func (m Message) Equal(other Message) bool {
	return m.Text == other.Text && m.Author == other.Author && m.Commit == other.Commit &&
		slices.Equal(m.Attachments, other.Attachments)
}

// HasImages reports whether a person has sent the task an image.
func (c Conversation) HasImages() bool {
	return slices.ContainsFunc(c.Attachments, event.Attachment.IsImage)
}

// deliver puts a person's message in the inbox.
func (c *change) deliver(message Message) {
	c.Inbox = append(c.Inbox, message)
	for _, a := range message.Attachments {
		if !slices.Contains(c.Attachments, a) {
			c.Attachments = append(slices.Clip(c.Attachments), a)
		}
	}
}

// deliverIfAttached is for a message whose only purpose is to carry files.
func (c *change) deliverIfAttached(message Message) {
	if len(message.Attachments) > 0 {
		c.deliver(message)
	}
}
