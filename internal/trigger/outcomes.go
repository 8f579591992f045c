package trigger

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/handoff/handoff/internal/delegate"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

const inboxFullReply = "The agent has too many unread messages to take this one. Send it again once it has read them."

// liveTasks returns the repository's tasks that are not merged or closed, newest first.
func (s *issueSync) liveTasks(ctx context.Context, filter store.TaskFilter) ([]task.Task, error) {
	filter.Repo = s.ref.Repo
	filter.Phases = task.OpenPhases
	filter.ByCreation = true
	return s.reconciler.Store.Tasks(ctx, filter)
}

// applyWhereItFits returns an outcome that applies the fact to those tasks that accept it. If one of them changes
// before the outcome is stored, nothing is stored, and the next sync decides again.
func applyWhereItFits(tasks []task.Task, fact task.Fact) store.Outcome {
	facts := map[string]task.Fact{}
	for _, t := range tasks {
		if _, _, err := t.Apply(fact, time.Now()); err == nil {
			facts[t.ID] = fact
		}
	}
	return store.Outcome{Facts: facts}
}

// draft returns the task that a request starts. The task is not stored yet.
func (s *issueSync) draft(ctx context.Context, item timelineItem, title, prompt, base string) (task.Task, error) {
	draft, err := s.reconciler.Tasks.Draft(ctx, s.ref.Repo, title, prompt, base)
	draft.WantsPullRequest = true
	draft.Trigger = fmt.Sprintf("%s@%d#%d/%s", draft.Repo, s.ref.GitHubID, s.ref.Number, item.key)
	draft.Requester = s.personOf(item)
	return draft, err
}

func (s *issueSync) personOf(item timelineItem) task.Person {
	return task.Person{ID: item.by.ID, Login: item.by.Login, Name: item.by.Login, Email: s.client.NoReplyEmail(item.by)}
}

// followUp returns an outcome that gives a comment or a review to a task as a message.
func (s *issueSync) followUp(ctx context.Context, t task.Task, item timelineItem) (none store.Outcome, _ error) {
	if len(t.Inbox) >= delegate.MaxUnread {
		return decline(inboxFullReply), nil
	}
	text, err := s.request(ctx, item)
	if err != nil || text == "" {
		return none, err
	}
	received := task.MessageReceived{
		Message:          task.Message{Text: text, Author: item.by.Login},
		By:               s.personOf(item),
		GitHubRequest:    task.GitHubRequest{Number: s.ref.Number, Key: item.key},
		WantsPullRequest: s.issue.IsPullRequest || task.AsksForPullRequest(text),
		MergeBase:        s.asksToResolveConflicts(item),
	}
	return store.Outcome{Facts: map[string]task.Fact{t.ID: received}, Acknowledgement: eyesFor(item)}, nil
}

// asksToResolveConflicts reports whether a comment or a review starts with that command, after any mention such as
// /handoff. It reads the item's own body, because the message that is made from a review starts with a heading.
func (s *issueSync) asksToResolveConflicts(item timelineItem) bool {
	body := strings.ToLower(s.clean(item.body))
	return task.AsksToResolveConflicts(body) || slices.ContainsFunc(s.repo.Triggers.Mentions(), func(name string) bool {
		return task.AsksToResolveConflicts(strings.TrimPrefix(body, name))
	})
}

// decline returns an outcome that only replies, to say why nothing is done.
func decline(reply string) store.Outcome {
	return store.Outcome{Acknowledgement: &store.Acknowledgement{Reply: reply}}
}

// eyesFor returns the acknowledgement that puts an eyes reaction on a request. GitHub allows no reaction on a review,
// so that goes on the review's first comment, or else on the pull request.
func eyesFor(item timelineItem) *store.Acknowledgement {
	switch {
	case item.kind == commented:
		return &store.Acknowledgement{Comment: item.id}
	case len(item.onDiff) > 0:
		return &store.Acknowledgement{Comment: item.onDiff[0].ID, OnDiff: true}
	}
	return &store.Acknowledgement{}
}
