package resource

import (
	"context"

	"github.com/handoff/handoff/internal/delegate"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

// RecordLookup finds the task that produced a commit or a pull request.
type RecordLookup struct {
	Path, Noun string
	Find       func(ctx context.Context, repo, name string) (string, error)
}

// RecordLookups lists the ways to find a task's record.
func (s *Service) RecordLookups() []RecordLookup {
	return []RecordLookup{
		{"commits", "commit", s.review.TaskOfCommit},
		{"pulls", "pull request", s.review.TaskOfPullRequest},
	}
}

// ReviewAction acts on the commit that a person reviewed, from the page or through the API.
type ReviewAction struct {
	Name, Summary string
	Do            func(ctx context.Context, by store.User, id, commit string) (task.Task, error)
}

// ReviewActions lists the actions that need the task's ID and a commit.
func (s *Service) ReviewActions() []ReviewAction {
	return []ReviewAction{
		{"ready", "Mark the pull request ready", s.review.MarkReady},
		{"approve", "Approve a commit", s.review.Approve},
		{"close-pull-request", "Close the pull request", s.review.ClosePullRequest},
	}
}

// TaskAction is both a button on a task's page and an operation of the API.
type TaskAction struct {
	Name, Label string
	Offered     func(task.Task) bool
	Do          delegate.Verb
}

// TaskActions lists the actions that need nothing but the task's ID.
func (s *Service) TaskActions() []TaskAction {
	return []TaskAction{
		{"stop", "Stop", accepts(task.StopRequested{}), s.tasks.Stop},
		{"reopen", "Reopen", task.Task.CanReopen, s.review.Reopen},
		{"pull-request", "Create pull request", task.Task.CanOpenPullRequest, s.tasks.OpenPullRequest},
		{"retry", "Continue", accepts(task.RetryRequested{}), s.tasks.Retry},
		{"retry-outage", "Continue all", task.Task.InOutage, s.tasks.RetryOutage},
		{"resolve-conflicts", "Resolve conflicts", task.Task.CanResolveConflicts, s.tasks.ResolveConflicts},
		{"update-branch", "Update branch", task.Task.OffersUpdate, s.review.UpdateBranch},
		{"close", "Close task", accepts(task.CloseRequested{}), s.tasks.Close},
	}
}

// IsDone reports whether the task already is as the action would leave it.
func (a TaskAction) IsDone(t task.Task) bool {
	switch a.Name {
	case "stop":
		return t.Phase == task.Stopped || t.Phase == task.InReview && t.Verdict.Evidence == task.EvidenceStopped
	case "retry", "retry-outage", "resolve-conflicts":
		return t.Phase.Running()
	case "close":
		return t.Phase == task.Closed
	case "reopen":
		return !t.Phase.Over()
	}
	return false
}

// accepts reports whether the lifecycle would accept a fact, so that a button is offered only when it would work.
func accepts(fact task.Fact) func(task.Task) bool {
	return func(t task.Task) bool {
		_, _, err := t.Apply(fact, t.UpdatedAt)
		return err == nil
	}
}
