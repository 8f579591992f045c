package trigger

import (
	"context"
	"errors"
	"slices"

	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

// decideOnReport returns what an item causes in one of Handoff's own needs-human issues. A comment there resumes the
// tasks that wait on the issue, and never starts a task.
func (s *issueSync) decideOnReport(ctx context.Context, item timelineItem) (none store.Outcome, _ error) {
	if item.kind == withdrawn {
		return none, nil
	}
	// While the issue is open, every writer's comment is for the agent. Once it is closed, a comment needs a mention.
	if asks, err := s.isRequest(ctx, item, s.issue.Open); err != nil || !asks {
		return none, err
	}
	// All tasks are read in one query. With two, a task could be linked to the issue in between, and be missed by both.
	tasks, err := s.liveTasks(ctx, store.TaskFilter{})
	if err != nil {
		return none, err
	}
	unlinked := slices.ContainsFunc(tasks,
		func(t task.Task) bool { return t.Phase == task.NeedsHuman && !t.ReportIssue().Exists() })
	tasks = slices.DeleteFunc(tasks, func(t task.Task) bool {
		return t.ReportIssue().Number != s.ref.Number && t.NeedsHumanIssue.Number != s.ref.Number
	})
	switch {
	case len(tasks) == 0 && unlinked && s.issue.Open:
		return none, errors.New("the issue's task may not be linked to it yet")
	case len(tasks) == 0:
		return s.ignore("no task waits on the issue"), nil
	case item.kind == commented && tasks[0].NeedsHumanIssue.Number == s.ref.Number:
		return s.followUp(ctx, tasks[0], item)
	}
	retry := applyWhereItFits(tasks, task.RetryRequested{})
	retry.Acknowledgement = eyesFor(item)
	return retry, nil
}
