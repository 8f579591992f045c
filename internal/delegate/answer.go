package delegate

import (
	"context"

	"github.com/handoff/handoff/internal/attachment"
	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/refuse"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

// Reply is a person's answer to a task's open question, or their decision on a tool call that waits for approval.
type Reply struct {
	// QuestionID identifies the question that the person saw, so that a late reply cannot approve the next one.
	QuestionID string
	// Approve is required for a call that waits for approval.
	Approve *bool
	// Text is required for a question. With a refusal it tells the agent what to do instead.
	Text        string
	Attachments []attachment.Upload
}

// Answer resumes a task that is waiting for a person.
func (s *Tasks) Answer(ctx context.Context, by store.User, id string, reply Reply) (task.Task, error) {
	t, mask, err := s.Resumable(ctx, id)
	if err != nil {
		return t, err
	}
	if !t.Awaits(reply.QuestionID) {
		return t, refuse.Lacks(t.Phase, "such question open", "Reload it to see what it needs, or send it a message.")
	}
	content, err := ContentFor(t, "answer", reply.Text, reply.Attachments, mask)
	if err != nil {
		return t, err
	}
	answer := event.Answer{By: by.Name, Text: content.Text}
	isQuestion := t.Question.Tool == ""
	if isQuestion && answer.Text == "" {
		if len(content.Files) == 0 {
			return t, refuse.Input("answer", "The answer must have some text, or an attachment.")
		}
		answer.Text = OnlyAttachments
	}
	if !isQuestion {
		if reply.Approve == nil {
			return t, refuse.Input("approve", "Say whether you approve the call.")
		}
		if *reply.Approve && len(reply.Attachments) > 0 {
			return t, refuse.Input(attachment.Field,
				"An approval cannot have attachments. Remove them, and send them in a message afterwards.")
		}
		answer.Approved = *reply.Approve
	}
	person, err := s.Access.PersonOf(ctx, by)
	if err != nil {
		return t, err
	}
	answered := task.Answered{ID: reply.QuestionID, Answer: answer, By: person, Attachments: content.Attachments()}
	return s.Apply(ctx, id, "take that answer", answered, content.Files...)
}
