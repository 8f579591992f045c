package resource

import (
	"context"

	"github.com/handoff/handoff/internal/delegate"
	"github.com/handoff/handoff/internal/refuse"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/web/internal/httpx"
)

// BulkRequest asks for one action on several tasks.
type BulkRequest struct {
	Action     string   `json:"action" enum:"retry,close,claim,release,reassign"`
	IDs        []string `json:"ids" doc:"Up to 100 tasks"`
	AssigneeID int64    `json:"assignee_id,omitempty" doc:"For reassign"`
}

// BulkReport says on which tasks a bulk action was done, and why it was refused on the others.
type BulkReport struct {
	Done    []string      `json:"done"`
	Refused []bulkRefusal `json:"refused"`
	// PullRequestsLeft is only for closing.
	PullRequestsLeft []pullRequestLeft `json:"pull_requests_left_open,omitempty" doc:"Those of the closed tasks"`
	// Verb is the action in the past tense.
	Verb string `json:"-"`
}

type pullRequestLeft struct {
	Number int    `json:"number"`
	URL    string `json:"html_url"`
}

type bulkRefusal struct {
	ID      string `json:"id"`
	Title   string `json:"name" doc:"Empty if the caller may not see the task"`
	Status  int    `json:"status" doc:"As a call for that task alone would give"`
	Message string `json:"message"`
}

// ReassignTo returns the verb that gives a task to a person.
func (s *Service) ReassignTo(assigneeID int64) delegate.Verb {
	return func(ctx context.Context, _ store.User, id string) (task.Task, error) {
		return s.tasks.Reassign(ctx, id, assigneeID)
	}
}

// Bulk runs an action as the visitor. A refusal on one task does not stop the others.
func (s *Service) Bulk(ctx context.Context, in BulkRequest) (BulkReport, error) {
	action, known := map[string]struct {
		verb delegate.Verb
		done string
	}{
		"retry": {s.tasks.Retry, "Retried"}, "close": {s.tasks.Close, "Closed"}, "claim": {s.tasks.Claim, "Claimed"},
		"release": {s.tasks.Release, "Released"}, "reassign": {s.ReassignTo(in.AssigneeID), "Reassigned"},
	}[in.Action]
	if !known {
		return BulkReport{}, &refuse.InputError{
			Field:   "action",
			Message: "The action must be retry, close, claim, release or reassign.",
		}
	}
	outcomes, err := s.tasks.Bulk(ctx, httpx.VisitorIn(ctx).User, action.verb, in.IDs)
	report := BulkReport{Done: []string{}, Refused: []bulkRefusal{}, Verb: action.done}
	for _, outcome := range outcomes {
		if outcome.Err == nil && outcome.After.LeftPullRequest() {
			pull := outcome.After.PullRequest
			report.PullRequestsLeft = append(report.PullRequestsLeft, pullRequestLeft{pull.Number, pull.URL})
		}
		if outcome.Err == nil {
			report.Done = append(report.Done, outcome.ID)
			continue
		}
		p := httpx.ProblemOf(outcome.Err)
		report.Refused = append(report.Refused, bulkRefusal{outcome.ID, outcome.Title, p.Status, p.Message})
	}
	return report, err
}

// AssigneesOf returns a task, and the people to whom it can be reassigned.
func (s *Service) AssigneesOf(ctx context.Context, id string) (task.Task, []task.Person, error) {
	t, err := s.store.Task(ctx, id)
	if err != nil {
		return t, nil, err
	}
	people, err := s.tasks.Assignees(ctx, t.Repo)
	return t, people, err
}
