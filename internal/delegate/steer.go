package delegate

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"slices"

	"github.com/handoff/handoff/internal/access"
	"github.com/handoff/handoff/internal/attachment"
	"github.com/handoff/handoff/internal/refuse"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

// MaxUnread keeps a task's record small when no worker reads its inbox.
const MaxUnread = 50

// CheckInbox refuses another message if the task's inbox is full. The refusal names the given field of the form.
func CheckInbox(t task.Task, field string) error {
	if len(t.Inbox) >= MaxUnread {
		return refuse.Input(field,
			"The agent has %d unread messages, which is the limit. Wait until it has read them.", MaxUnread)
	}
	return nil
}

// SendMessage steers a running task, or resumes an idle one.
func (s *Tasks) SendMessage(
	ctx context.Context,
	by store.User,
	id, text string,
	uploads ...attachment.Upload,
) (task.Task, error) {
	return s.send(ctx, by, id, task.MessageReceived{ID: rand.Text(), Message: task.Message{Text: text}}, uploads...)
}

// WithdrawMessage takes back one of the person's messages. The task is locked both for this and while the agent reads
// its inbox, so the message is either withdrawn or read, and never both.
func (s *Tasks) WithdrawMessage(ctx context.Context, by store.User, id, messageID string) (task.Task, error) {
	person, err := s.Access.PersonOf(ctx, by)
	if err != nil {
		return task.Task{}, err
	}
	t, err := s.Store.Apply(ctx, id, task.MessageWithdrawn{ID: messageID, By: person})
	message, unread := t.Unread(messageID)
	switch {
	case !errors.Is(err, task.ErrStale):
		return t, err
	case slices.Contains(t.Withdrawn, messageID):
		return t, nil
	case t.Phase.Over():
		return t, refuse.InPhase(t.Phase, "have a message withdrawn")
	case unread:
		return t, &access.DeniedError{Message: "Only " + message.Author + ", who sent this message, can withdraw it."}
	}
	return t, refuse.Conflict("That message is no longer unread, so it cannot be withdrawn. " +
		"Send a correction, or stop the task and rewind it.")
}

// SendMessageSeeing is SendMessage for a person whose page showed the open question with that ID, or "" for none. It
// refuses a message that would answer any other question. A nil ID refuses nothing.
func (s *Tasks) SendMessageSeeing(
	ctx context.Context, by store.User, id string, questionID *string, text string, uploads ...attachment.Upload,
) (task.Task, error) {
	message := task.MessageReceived{ID: rand.Text(), Message: task.Message{Text: text}, SeenQuestion: questionID}
	t, err := s.send(ctx, by, id, message, uploads...)
	if errors.Is(err, task.ErrStale) && !t.Phase.Over() && message.MissesQuestion(t) {
		err = refuse.Conflict("Nothing was sent, because the agent has a question that your page did not show. " +
			"Read it first: a message counts as the answer.")
	}
	return t, err
}

// send cleans the text of a message, adds who sent it, and gives it to the task.
func (s *Tasks) send(
	ctx context.Context,
	by store.User,
	id string,
	message task.MessageReceived,
	uploads ...attachment.Upload,
) (task.Task, error) {
	t, mask, err := s.Resumable(ctx, id)
	if err != nil {
		return t, err
	}
	content, err := ContentFor(t, "prompt", message.Message.Text, uploads, mask)
	if err != nil {
		return t, err
	}
	if content.Text == "" && len(content.Files) == 0 {
		return t, errEmptyPrompt
	}
	text := cmp.Or(content.Text, OnlyAttachments)
	if err := CheckInbox(t, "prompt"); err != nil {
		return t, err
	}
	person, err := s.Access.PersonOf(ctx, by)
	if err != nil {
		return t, err
	}
	message.Message = task.Message{Text: text, Author: by.Name, Attachments: content.Attachments()}
	message.By = person
	message.WantsPullRequest = task.AsksForPullRequest(text)
	return s.Apply(ctx, id, "take a message", message, content.Files...)
}

// Retry resumes an escalated or stopped task from where it was.
func (s *Tasks) Retry(ctx context.Context, _ store.User, id string) (task.Task, error) {
	if t, _, err := s.Resumable(ctx, id); err != nil {
		return t, err
	}
	return s.Apply(ctx, id, "be continued", task.RetryRequested{})
}

// Stop halts a task and keeps its finished turns. It works even if the task's worker is dead.
func (s *Tasks) Stop(ctx context.Context, by store.User, id string) (task.Task, error) {
	return s.Apply(ctx, id, "be stopped", task.StopRequested{By: by.Name})
}

// Close takes an idle or waiting task off the queue. Its branch and any pull request stay.
func (s *Tasks) Close(ctx context.Context, by store.User, id string) (task.Task, error) {
	return s.Apply(ctx, id, "be closed", task.CloseRequested{By: by.Name})
}

// OpenPullRequest has a draft pull request opened, now or at the first push.
func (s *Tasks) OpenPullRequest(ctx context.Context, _ store.User, id string) (task.Task, error) {
	t, _, err := s.Resumable(ctx, id)
	if err != nil {
		return t, err
	}
	if !t.OnGitHub {
		return t, refuse.Input("", "%s is a plain git repository, which has no pull requests. Review the branch %s.",
			t.Repo, t.HeadRef)
	}
	return s.Apply(ctx, id, "get a pull request", task.PullRequestWanted{})
}

// Resumable returns a task if the policy still allows the agent in its repository. It also returns a function that
// masks the repository's secrets.
func (s *Tasks) Resumable(ctx context.Context, id string) (t task.Task, mask func(string) string, err error) {
	t, err = s.Store.Task(ctx, id)
	if err != nil {
		return t, nil, err
	}
	repo, err := s.Repositories.FindEnabled(ctx, t.Repo)
	if err != nil {
		return t, nil, err
	}
	mask, err = s.Settings.Masker(ctx, repo)
	return t, mask, err
}

// Apply applies a fact to a task. If the task's phase rules it out, the refusal names the action, as in "be stopped".
func (s *Tasks) Apply(
	ctx context.Context,
	id, action string,
	fact task.Fact,
	files ...attachment.File,
) (task.Task, error) {
	t, err := s.Store.Apply(ctx, id, fact, files...)
	if errors.Is(err, task.ErrStale) {
		err = refuse.InPhase(t.Phase, action)
	}
	return t, err
}
