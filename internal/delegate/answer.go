package delegate

import (
	"context"
	"fmt"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

// Reply is a person's word on a task's open question.
type Reply struct {
	// QuestionID is that of the question that they saw, so that a late reply cannot approve the next one.
	QuestionID string
	// Approve is required for a call that waits for approval.
	Approve *bool
	// Text is required for a question. With a refusal it tells the agent what to do instead.
	Text string
}

// Answer resumes a task that is waiting for a person.
func (s *Service) Answer(ctx context.Context, by store.User, id string, reply Reply) (task.Task, error) {
	t, mask, err := s.resumable(ctx, id)
	if err != nil {
		return t, err
	}
	if !t.Awaits(reply.QuestionID) {
		return t, fmt.Errorf("%w: it is not waiting for an answer to that question", task.ErrStale)
	}
	answer := event.Answer{By: by.Name}
	isQuestion := t.Question.Tool == ""
	if isQuestion || pasted(reply.Text) != "" {
		answer.Text, err = cleanPrompt(reply.Text, mask)
		if err != nil {
			return t, refuse("answer", "The answer must have from 1 to %d characters.", MaxPromptLength)
		}
	}
	if !isQuestion {
		if reply.Approve == nil {
			return t, refuse("approve", "Say whether you approve the call.")
		}
		answer.Approved = *reply.Approve
	}
	person, err := s.PersonOf(ctx, by)
	if err != nil {
		return t, err
	}
	return s.apply(ctx, id, "take that answer", task.Answered{ID: reply.QuestionID, Answer: answer, By: person})
}
