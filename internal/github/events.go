package github

import (
	"cmp"
	"context"
	"slices"
	"time"

	gh "github.com/google/go-github/v62/github"
)

// IssueEvent is something that was done to an issue or pull request.
type IssueEvent struct {
	ID int64
	// Kind is assigned, unassigned, labeled, unlabeled, closed or reopened.
	Kind string
	// By is empty if GitHub does not say who did it.
	By User
	// Subject is the assignee's login, or the label.
	Subject string
	At      time.Time
}

// IssueEvents returns the events of the kinds that IssueEvent names, oldest first.
func (c *Client) IssueEvents(ctx context.Context, repo string, number int) ([]IssueEvent, error) {
	r, err := c.forRepo(repo)
	if err != nil {
		return nil, err
	}
	listed, err := allPages(func(page gh.ListOptions) ([]*gh.IssueEvent, *gh.Response, error) {
		return r.api.Issues.ListIssueEvents(ctx, r.owner, r.name, number, &page)
	})
	var events []IssueEvent
	for _, e := range listed {
		event := IssueEvent{ID: e.GetID(), Kind: e.GetEvent(), By: userFrom(e.Actor), At: e.GetCreatedAt().Time}
		switch event.Kind {
		case "assigned", "unassigned":
			// Use the assigner, never the actor. On this endpoint the actor is the assignee, so checking the actor's
			// access would let anybody start a task.
			event.By = userFrom(e.Assigner)
			event.Subject = e.GetAssignee().GetLogin()
		case "labeled", "unlabeled":
			event.Subject = e.GetLabel().GetName()
		case "closed", "reopened":
		default:
			continue
		}
		events = append(events, event)
	}
	slices.SortFunc(events, func(a, b IssueEvent) int { return cmp.Or(a.At.Compare(b.At), cmp.Compare(a.ID, b.ID)) })
	return events, r.classify(err, "listing the events of %s#%d", r, number)
}
