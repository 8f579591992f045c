package trigger

import (
	"cmp"
	"context"
	"fmt"

	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

const closedReply = "Handoff starts no task on a closed issue. Reopen it, and mention Handoff again."

func (l *look) decideOnIssue(ctx context.Context, h happening) (none store.Outcome, _ error) {
	// Its pull request may have been reopened, and not been looked at yet.
	if err := l.revive(ctx, store.TaskFilter{Issue: l.Number}); err != nil {
		return none, err
	}
	tasks, err := l.liveTasks(ctx, store.TaskFilter{Issue: l.Number})
	if err != nil {
		return none, err
	}
	if h.kind == withdrawn {
		if len(tasks) > 0 {
			if wanted, err := l.stillWanted(ctx, tasks[0], h); err != nil {
				return none, err
			} else if wanted {
				return l.ignore("another request still stands"), nil
			}
		}
		// Whoever GitHub lets do it may stop a task: that costs nothing, and the work is kept.
		return applyWhereItFits(tasks, task.StopRequested{By: cmp.Or(h.by.Login, "someone") + " on GitHub"}), nil
	}
	if asks, err := l.isRequest(ctx, h, h.kind == handedOver); err != nil || !asks {
		return none, err
	}
	switch {
	case l.withdrawnAfter(h) && (len(tasks) == 0 || h.kind == handedOver || !l.issue.Open):
		return l.ignore("the request was withdrawn"), nil
	case len(tasks) > 0 && h.kind == commented:
		return l.followUp(ctx, tasks[0], h)
	case !l.issue.Open && h.kind == commented:
		return decline(closedReply), nil
	case !l.issue.Open:
		return l.ignore("the issue is closed"), nil
	case len(tasks) > 0 && !tasks[0].Phase.Idle():
		return l.ignore("it already has a task"), nil
	}

	title := cmp.Or(l.clean(l.issue.Title), fmt.Sprintf("Issue %d", l.Number))
	prompt, outsider, err := l.prompt(ctx, fmt.Sprintf("Resolve issue #%d: %s", l.Number, title), h)
	if err != nil {
		return none, err
	}
	if len(tasks) > 0 {
		again := task.Message{
			Text:   "The issue was handed to you again. Do what is left of it, as it now stands.\n\n" + prompt,
			Author: h.by.Login,
		}
		return applyWhereItFits(tasks[:1],
			task.MessageReceived{Message: again, By: l.personOf(h), Outsider: outsider}), nil
	}
	draft, err := l.draft(ctx, h, title, prompt, "")
	draft.Issue = task.Link{Number: l.Number, URL: l.issue.URL}
	draft.Outsider = outsider
	if err == nil {
		draft.Duplicates = l.reconciler.Tasks.DuplicatesOf(ctx, draft)
	}
	return store.Outcome{Start: &draft, Receipt: eyesFor(h)}, err
}
