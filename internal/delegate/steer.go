package delegate

import (
	"context"
	"errors"
	"fmt"

	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

// MaxUnread keeps a task's record small when no worker reads its inbox.
const MaxUnread = 50

// SendMessage steers a running task, or resumes an idle one.
func (s *Service) SendMessage(ctx context.Context, by store.User, id, text string) (task.Task, error) {
	return s.send(ctx, by, id, text, false)
}

func (s *Service) send(ctx context.Context, by store.User, id, text string, mergeBase bool) (task.Task, error) {
	t, mask, err := s.resumable(ctx, id)
	if err != nil {
		return t, err
	}
	text, err = cleanPrompt(text, mask)
	if err != nil {
		return t, err
	}
	if len(t.Inbox) >= MaxUnread {
		return t, refuse("prompt", "The agent has %d unread messages, which is the limit. Wait until it has read them.",
			MaxUnread)
	}
	person, err := s.PersonOf(ctx, by)
	if err != nil {
		return t, err
	}
	return s.apply(ctx, id, "take a message", task.MessageReceived{
		Message: task.Message{Text: text, Author: by.Name}, By: person, WantsPullRequest: task.AsksForPullRequest(text),
		MergeBase: mergeBase,
	})
}

// Retry has an escalated or stopped task go on from where it was.
func (s *Service) Retry(ctx context.Context, _ store.User, id string) (task.Task, error) {
	if t, _, err := s.resumable(ctx, id); err != nil {
		return t, err
	}
	return s.apply(ctx, id, "be tried again", task.RetryRequested{})
}

// Stop halts a task and keeps its finished turns. It needs no live worker.
func (s *Service) Stop(ctx context.Context, by store.User, id string) (task.Task, error) {
	return s.apply(ctx, id, "be stopped", task.StopRequested{By: by.Name})
}

// Close takes an idle task off the queue. Its branch and any pull request stay.
func (s *Service) Close(ctx context.Context, by store.User, id string) (task.Task, error) {
	return s.apply(ctx, id, "be closed", task.CloseRequested{By: by.Name})
}

// OpenPullRequest has a draft pull request opened, now or at the first push.
func (s *Service) OpenPullRequest(ctx context.Context, _ store.User, id string) (task.Task, error) {
	t, _, err := s.resumable(ctx, id)
	if err != nil {
		return t, err
	}
	if !t.OnGitHub {
		return t, refuse("", "%s is a plain git repository, which has no pull requests. Review the branch %s.", t.Repo,
			t.HeadRef)
	}
	return s.apply(ctx, id, "get a pull request", task.PullRequestWanted{})
}

// resumable returns a task that policy lets go on, and what hides its repository's secrets.
func (s *Service) resumable(ctx context.Context, id string) (t task.Task, mask func(string) string, err error) {
	t, err = s.Store.Task(ctx, id)
	if err != nil {
		return t, nil, err
	}
	repo, err := s.enabledRepository(ctx, t.Repo)
	if err == nil {
		mask, err = s.Settings.Masker(ctx, repo)
	}
	return t, mask, err
}

func (s *Service) apply(ctx context.Context, id, action string, fact task.Fact) (task.Task, error) {
	t, err := s.Store.Apply(ctx, id, fact)
	if errors.Is(err, task.ErrStale) {
		err = fmt.Errorf("%w: it cannot %s in the phase %q", err, action, t.Phase.Words())
	}
	return t, err
}
