package review

import (
	"context"
	"errors"

	"github.com/handoff/handoff/internal/refuse"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

// Reopen brings a closed task back, with its pull request. The agent does not start.
func (s *Service) Reopen(ctx context.Context, by store.User, id string) (task.Task, error) {
	t, err := s.Store.Task(ctx, id)
	switch {
	case err != nil:
		return t, err
	case t.Phase == task.Closed && t.InEval():
		return t, refuse.Conflict("This task was part of an eval, so it cannot be reopened. Start another eval.")
	case t.Phase == task.Closed && t.TestsSetup():
		return t, refuse.Conflict("This task only tried the environment, so it cannot be reopened. Start another test.")
	case !t.CanReopen():
		return t, refuse.InPhase(t.Phase, "be reopened")
	}
	if err := s.refuseIfReplaced(ctx, t); err != nil {
		return t, err
	}
	if t.PullRequest.Exists() {
		if err := s.reopenPull(ctx, t); err != nil {
			return t, err
		}
	}
	t, err = s.Tasks.Apply(context.WithoutCancel(ctx), id, "be reopened", task.Reopened{By: by.Name})
	if errors.Is(err, task.ErrStale) && !t.Phase.Over() {
		return t, nil // GitHub reported the reopening first.
	}
	return t, err
}

// refuseIfReplaced keeps a branch and an issue to one open task each.
func (s *Service) refuseIfReplaced(ctx context.Context, t task.Task) error {
	overlaps := map[string]store.TaskFilter{"branch": {HeadRef: t.HeadRef}}
	if t.Issue.Exists() {
		overlaps["issue"] = store.TaskFilter{Issue: t.Issue.Number}
	}
	for shared, filter := range overlaps {
		filter.Repo = t.Repo
		filter.Phases = task.OpenPhases
		others, err := s.Store.Tasks(ctx, filter)
		if err != nil {
			return err
		}
		if len(others) > 0 && others[0].ID != t.ID {
			return refuse.Conflict("The task “%s” now has this task's %s. Go on with that task, or close it first.",
				others[0].Title, shared)
		}
	}
	return nil
}

// reopenPull asks GitHub for the pull request's state, because Handoff does not watch that of a closed task.
func (s *Service) reopenPull(ctx context.Context, t task.Task) error {
	client, err := s.Settings.GitHubClient(ctx)
	if err != nil {
		return refuse.Because("", err)
	}
	pull, err := client.PullRequest(ctx, t.Repo, t.PullRequest.Number)
	switch {
	case err != nil:
		return refuse.IfKnown("The task stays closed", err)
	case pull.Open:
		return nil
	case pull.Merged:
		return refuseAndSync(ctx, s.Store, t, refuse.Conflict(
			"This task's pull request has been merged, so it cannot be reopened. For more work, submit a new task."))
	case t.Guest():
		return refuse.Conflict("Pull request #%d is a person's own, and is closed. Reopen it on GitHub first.",
			t.PullRequest.Number)
	}
	return refuse.IfKnown("The task stays closed", client.ReopenPullRequest(ctx, t.Repo, t.PullRequest.Number))
}
