package resource

import (
	"context"

	"github.com/handoff/handoff/internal/delegate"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

// RecordLookup is a way to find a task from what a person has in hand.
type RecordLookup struct {
	Path, Noun string
	Find       func(ctx context.Context, repo, name string) (string, error)
}

func (s *Service) RecordLookups() []RecordLookup {
	return []RecordLookup{
		{"commits", "commit", s.review.TaskOfCommit},
		{"pulls", "pull request", s.review.TaskOfPullRequest},
	}
}

// reviewAction is done to the commit that a person saw, on the page or through the API.
type reviewAction struct {
	Name, Summary string
	Do            func(ctx context.Context, by store.User, id, commit string) (task.Task, error)
}

func (s *Service) ReviewActions() []reviewAction {
	return []reviewAction{
		{"ready", "Mark the pull request ready", s.review.MarkReady},
		{"approve", "Approve a commit", s.review.Approve},
		{"close-pull-request", "Close the pull request", s.review.ClosePullRequest},
	}
}

// taskAction is a button on a task's page and a call of the API.
type taskAction struct {
	Name, Label string
	Offered     func(task.Task) bool
	Do          delegate.Verb
}

func (s *Service) TaskActions() []taskAction {
	return []taskAction{
		{"pull-request", "Create pull request", task.Task.CanOpenPullRequest, s.tasks.OpenPullRequest},
		{"retry", "Continue", accepts(task.RetryRequested{}), s.tasks.Retry},
		{"retry-outage", "Continue all", task.Task.InOutage, s.tasks.RetryOutage},
		{"resolve-conflicts", "Resolve conflicts", task.Task.CanResolveConflicts, s.tasks.ResolveConflicts},
		{"stop", "Stop", accepts(task.StopRequested{}), s.tasks.Stop},
		{"close", "Close task", accepts(task.CloseRequested{}), s.tasks.Close},
	}
}

// accepts asks the lifecycle, so that a button cannot disagree with it.
func accepts(fact task.Fact) func(task.Task) bool {
	return func(t task.Task) bool {
		_, _, err := t.Apply(fact, t.UpdatedAt)
		return err == nil
	}
}
