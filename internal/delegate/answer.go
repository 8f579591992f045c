package delegate

import (
	"context"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/refuse"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/untrusted"
)

// Reply is a person's answer to a task's open question, or their decision on a tool call that waits for approval.
type Reply struct {
	// QuestionID identifies the question that the person saw, so that a late reply cannot approve the next one.
	QuestionID string
	// Approve is required for a call that waits for approval.
	Approve *bool
	// Text is required for a question. With a refusal it tells the agent what to do instead.
	Text string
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
	answer := event.Answer{By: by.Name}
	isQuestion := t.Question.Tool == ""
	if isQuestion || untrusted.Pasted(reply.Text) != "" {
		answer.Text, err = cleanPrompt(reply.Text, mask)
		if err != nil {
			return t, refuse.Input("answer", "The answer must have from 1 to %d characters.", MaxPromptLength)
		}
	}
	if !isQuestion {
		if reply.Approve == nil {
			return t, refuse.Input("approve", "Say whether you approve the call.")
		}
		answer.Approved = *reply.Approve
	}
	person, err := s.Access.PersonOf(ctx, by)
	if err != nil {
		return t, err
	}
	return s.Apply(ctx, id, "take that answer", task.Answered{ID: reply.QuestionID, Answer: answer, By: person})
}
