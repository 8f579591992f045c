package github

import (
	"context"
	"strings"
	"time"

	gh "github.com/google/go-github/v62/github"
)

// Issue is an issue, or the issue side of a pull request.
type Issue struct {
	Number              int
	Title, Body, URL    string
	Open, IsPullRequest bool
	Author              User
	Assignees           []string
}

// Assignment is one act of assigning an issue. By is empty if GitHub does not say who did it.
type Assignment struct {
	EventID int64
	By      User
	At      time.Time
}

func issueFrom(i *gh.Issue) Issue {
	issue := Issue{
		Number:        i.GetNumber(),
		Title:         i.GetTitle(),
		Body:          i.GetBody(),
		URL:           i.GetHTMLURL(),
		Open:          i.GetState() == "open",
		IsPullRequest: i.IsPullRequest(),
		Author:        userFrom(i.User),
	}
	for _, assignee := range i.Assignees {
		issue.Assignees = append(issue.Assignees, assignee.GetLogin())
	}
	return issue
}

// Issue reads an issue.
func (c *Client) Issue(ctx context.Context, repo string, number int) (Issue, error) {
	r, err := c.in(repo)
	if err != nil {
		return Issue{}, err
	}
	issue, _, err := r.api.Issues.Get(ctx, r.owner, r.name, number)
	if err != nil {
		return Issue{}, r.classify(err, "reading %s#%d", r, number)
	}
	return issueFrom(issue), nil
}

// LatestAssignment returns the last time that login was assigned to an issue, and false if it never was.
// Whether login is still assigned is in Issue.Assignees.
func (c *Client) LatestAssignment(ctx context.Context, repo string, number int, login string) (Assignment, bool, error) {
	r, err := c.in(repo)
	if err != nil {
		return Assignment{}, false, err
	}
	events, err := allPages(func(page gh.ListOptions) ([]*gh.IssueEvent, *gh.Response, error) {
		return r.api.Issues.ListIssueEvents(ctx, r.owner, r.name, number, &page)
	})
	var latest Assignment
	for _, e := range events {
		if e.GetEvent() == "assigned" && strings.EqualFold(e.GetAssignee().GetLogin(), login) && e.GetID() > latest.EventID {
			// Never the actor: on this endpoint that is the assignee, whose access would vouch for anybody.
			latest = Assignment{EventID: e.GetID(), By: userFrom(e.Assigner), At: e.GetCreatedAt().Time}
		}
	}
	return latest, latest.EventID != 0, r.classify(err, "listing the events of %s#%d", r, number)
}

// EnsureEyes reacts to an issue with 👀. GitHub keeps one such reaction per account.
func (c *Client) EnsureEyes(ctx context.Context, repo string, number int) error {
	r, err := c.in(repo)
	if err != nil {
		return err
	}
	_, _, err = r.api.Reactions.CreateIssueReaction(ctx, r.owner, r.name, number, "eyes")
	return r.classify(err, "reacting to %s#%d", r, number)
}

// CloseIssue closes an issue as completed. Closing a closed issue succeeds.
func (c *Client) CloseIssue(ctx context.Context, repo string, number int) error {
	r, err := c.in(repo)
	if err != nil {
		return err
	}
	return r.closeIssue(ctx, number, "completed")
}

func (r repoClient) closeIssue(ctx context.Context, number int, reason string) error {
	_, _, err := r.api.Issues.Edit(ctx, r.owner, r.name, number, &gh.IssueRequest{State: new("closed"), StateReason: &reason})
	return r.classify(err, "closing %s#%d", r, number)
}
