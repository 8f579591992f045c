package trigger

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

const closedReply = "Handoff starts no task on a closed issue. Reopen it, and mention Handoff again."

// decideOnIssue returns what one item of an issue's timeline causes.
func (s *issueSync) decideOnIssue(ctx context.Context, item timelineItem) (none store.Outcome, _ error) {
	// The pull request of the issue's closed task may have been reopened, and not been synced yet.
	if err := s.reopenTask(ctx, store.TaskFilter{Issue: s.ref.Number}); err != nil {
		return none, err
	}
	tasks, err := s.liveTasks(ctx, store.TaskFilter{Issue: s.ref.Number})
	if err != nil {
		return none, err
	}
	if item.kind == withdrawn {
		if len(tasks) > 0 {
			wanted, err := s.stillWanted(ctx, tasks[0], item)
			if err != nil {
				return none, err
			}
			if wanted {
				return s.ignore("another request still stands"), nil
			}
		}
		// A withdrawal needs no write access, because stopping a task costs nothing and keeps its work.
		return applyWhereItFits(tasks, task.StopRequested{By: cmp.Or(item.by.Login, "someone") + " on GitHub"}), nil
	}
	if asks, err := s.isRequest(ctx, item, item.kind == handedOver); err != nil || !asks {
		return none, err
	}
	switch {
	case s.withdrawnAfter(item) && (len(tasks) == 0 || item.kind == handedOver || !s.issue.Open):
		return s.ignore("the request was withdrawn"), nil
	case len(tasks) > 0 && item.kind == commented:
		return s.followUp(ctx, tasks[0], item)
	case !s.issue.Open && item.kind == commented:
		return decline(closedReply), nil
	case !s.issue.Open:
		return s.ignore("the issue is closed"), nil
	case len(tasks) > 0 && !tasks[0].Phase.Idle():
		return s.ignore("it already has a task"), nil
	}

	title := cmp.Or(strings.TrimSpace(s.cleanPlain(s.issue.Title)), fmt.Sprintf("Issue %d", s.ref.Number))
	prompt, outsider, err := s.prompt(ctx, fmt.Sprintf("Resolve issue #%d: %s", s.ref.Number, title), item)
	if err != nil {
		return none, err
	}
	if len(tasks) > 0 {
		again := task.Message{
			Text:   "The issue was handed to you again. Do what is left of it, as it now stands.\n\n" + prompt,
			Author: item.by.Login,
		}
		return applyWhereItFits(tasks[:1],
			task.MessageReceived{Message: again, By: s.personOf(item), Outsider: outsider}), nil
	}
	draft, err := s.draft(ctx, item, title, prompt, "")
	if err != nil {
		return none, err
	}
	draft.Issue = task.Link{Number: s.ref.Number, URL: s.issue.URL}
	draft.Outsider = outsider
	draft.Duplicates = s.reconciler.Tasks.DuplicatesOf(ctx, draft)
	return store.Outcome{Start: &draft, Acknowledgement: eyesFor(item)}, nil
}
