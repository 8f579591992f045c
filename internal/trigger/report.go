package trigger

import (
	"context"
	"errors"
	"slices"

	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

// decideOnReport is for Handoff's own needs-human issues, which never start a task.
func (l *look) decideOnReport(ctx context.Context, h happening) (none store.Outcome, _ error) {
	if h.kind == withdrawn {
		return none, nil
	}
	// What is said on closing the issue, or after that, is for the agent only if it is called.
	if asks, err := l.isRequest(ctx, h, l.issue.Open); err != nil || !asks {
		return none, err
	}
	// One reading, in which a task either has its link or is still seen to lack it.
	tasks, err := l.liveTasks(ctx, store.TaskFilter{})
	if err != nil {
		return none, err
	}
	unlinked := slices.ContainsFunc(tasks,
		func(t task.Task) bool { return t.Phase == task.NeedsHuman && !t.ReportIssue().Exists() })
	tasks = slices.DeleteFunc(tasks, func(t task.Task) bool {
		return t.ReportIssue().Number != l.Number && t.NeedsHumanIssue.Number != l.Number
	})
	switch {
	case len(tasks) == 0 && unlinked && l.issue.Open:
		return none, errors.New("the issue's task may not be linked to it yet")
	case len(tasks) == 0:
		return l.ignore("no task waits on the issue"), nil
	case h.kind == commented && tasks[0].NeedsHumanIssue.Number == l.Number:
		return l.followUp(ctx, tasks[0], h)
	}
	retry := applyWhereItFits(tasks, task.RetryRequested{})
	retry.Receipt = eyesFor(h)
	return retry, nil
}
