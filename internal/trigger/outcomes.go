package trigger

import (
	"context"
	"fmt"
	"time"

	"github.com/handoff/handoff/internal/delegate"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

// liveTasks returns the repository's tasks that are not over, newest first.
func (l *look) liveTasks(ctx context.Context, filter store.TaskFilter) ([]task.Task, error) {
	filter.Repo = l.Repo
	filter.Phases = task.OpenPhases
	filter.ByCreation = true
	return l.reconciler.Store.Tasks(ctx, filter)
}

// applyWhereItFits leaves out the tasks that the fact would not change. If another moves on before
// the outcome is stored, none of it is, and the next look decides again.
func applyWhereItFits(tasks []task.Task, fact task.Fact) store.Outcome {
	facts := map[string]task.Fact{}
	for _, t := range tasks {
		if _, _, err := t.Apply(fact, time.Now()); err == nil {
			facts[t.ID] = fact
		}
	}
	return store.Outcome{Facts: facts}
}

func (l *look) draft(ctx context.Context, h happening, title, prompt, base string) (task.Task, error) {
	draft, err := l.reconciler.Tasks.Draft(ctx, l.Repo, title, prompt, base)
	draft.WantsPullRequest = true
	draft.Trigger = fmt.Sprintf("%s#%d/%s", draft.Repo, l.Number, h.key)
	draft.Requester = l.personOf(h)
	return draft, err
}

func (l *look) personOf(h happening) task.Person {
	return task.Person{ID: h.by.ID, Login: h.by.Login, Name: h.by.Login, Email: l.client.NoReplyEmail(h.by)}
}

func (l *look) followUp(ctx context.Context, t task.Task, h happening) (none store.Outcome, _ error) {
	if len(t.Inbox) >= delegate.MaxUnread {
		return decline(
			"The agent has too many unread messages to take this one. Send it again once it has read them.",
		), nil
	}
	text, err := l.request(ctx, h)
	if err != nil || text == "" {
		return none, err
	}
	received := task.MessageReceived{
		Message: task.Message{
			Text:   text,
			Author: h.by.Login,
		},
		By:               l.personOf(h),
		Thread:           task.Thread{Number: l.Number, Key: h.key},
		WantsPullRequest: l.issue.IsPullRequest || task.AsksForPullRequest(text),
	}
	return store.Outcome{Facts: map[string]task.Fact{t.ID: received}, Receipt: eyesFor(h)}, nil
}

func decline(reply string) store.Outcome { return store.Outcome{Receipt: &store.Receipt{Reply: reply}} }

// eyesFor reacts as near to the request as GitHub allows: a review itself takes no reaction.
func eyesFor(h happening) *store.Receipt {
	switch {
	case h.kind == commented:
		return &store.Receipt{Comment: h.id}
	case len(h.onDiff) > 0:
		return &store.Receipt{Comment: h.onDiff[0].ID, OnDiff: true}
	}
	return &store.Receipt{}
}
