package github

import (
	"context"
	"slices"
	"strings"
	"time"

	gh "github.com/google/go-github/v62/github"
	"github.com/google/go-querystring/query"
)

// Issue is an issue, or the issue side of a pull request.
type Issue struct {
	Number               int
	Title, Body, URL     string
	Open, IsPullRequest  bool
	Author               User
	Assignees, Labels    []string
	CreatedAt, UpdatedAt time.Time
}

// HasKey reports whether the issue's body has the hidden marker that EnsureIssue adds. Anyone can copy the marker, so
// it does not prove that Handoff opened the issue.
func (i Issue) HasKey() bool { return strings.Contains(i.Body, markerPrefix+"key ") }

func issueFrom(i *gh.Issue) Issue {
	return Issue{
		Number:        i.GetNumber(),
		Title:         i.GetTitle(),
		Body:          i.GetBody(),
		URL:           i.GetHTMLURL(),
		Open:          i.GetState() == "open",
		IsPullRequest: i.IsPullRequest(),
		Author:        userFrom(i.User),
		Assignees:     convert(i.Assignees, (*gh.User).GetLogin),
		Labels:        convert(i.Labels, (*gh.Label).GetName),
		CreatedAt:     i.GetCreatedAt().Time,
		UpdatedAt:     i.GetUpdatedAt().Time,
	}
}

// Issue reads an issue.
func (c *Client) Issue(ctx context.Context, repo string, number int) (Issue, error) {
	r, err := c.forRepo(repo)
	if err != nil {
		return Issue{}, err
	}
	issue, _, err := r.api.Issues.Get(ctx, r.owner, r.name, number)
	if err != nil {
		return Issue{}, r.classify(err, "reading %s#%d", r, number)
	}
	return issueFrom(issue), nil
}

// UpdatedIssues returns the issues and pull requests, in any state, that were updated at or after since, oldest update
// first. Repeating the call with the same since costs no quota until something changes.
func (c *Client) UpdatedIssues(ctx context.Context, repo string, since time.Time) ([]Issue, error) {
	r, err := c.forRepo(repo)
	if err != nil {
		return nil, err
	}
	// List the newest first. An update between two pages then repeats an item, whereas with the oldest first it would
	// make the listing skip one.
	var listed []*gh.Issue
	err = r.readCheaply(ctx, func(r repoClient) (err error) {
		listed, err = r.listIssues(ctx, gh.IssueListByRepoOptions{Sort: "updated", Direction: "desc", Since: since})
		return err
	})
	var issues []Issue
	seen := map[int]bool{}
	for _, issue := range listed {
		if !seen[issue.GetNumber()] {
			seen[issue.GetNumber()] = true
			issues = append(issues, issueFrom(issue))
		}
	}
	slices.Reverse(issues)
	return issues, err
}

func (r repoClient) listIssues(ctx context.Context, filter gh.IssueListByRepoOptions) ([]*gh.Issue, error) {
	filter.State = "all"
	filter.Since = filter.Since.UTC()
	parameters, err := query.Values(filter)
	if err != nil {
		return nil, err
	}
	issues, err := listAs[*gh.Issue](ctx, r, "/issues", parameters)
	return issues, r.classify(err, "listing the issues of %s", r)
}

// EnsureEyes reacts to an issue with 👀. GitHub keeps one such reaction per account.
func (c *Client) EnsureEyes(ctx context.Context, repo string, number int) error {
	r, err := c.forRepo(repo)
	if err != nil {
		return err
	}
	_, _, err = r.api.Reactions.CreateIssueReaction(ctx, r.owner, r.name, number, "eyes")
	return r.classify(err, "reacting to %s#%d", r, number)
}

// CloseIssue closes an issue as completed. Closing a closed issue succeeds.
func (c *Client) CloseIssue(ctx context.Context, repo string, number int) error {
	r, err := c.forRepo(repo)
	if err != nil {
		return err
	}
	return r.closeIssue(ctx, number, "completed")
}

func (r repoClient) closeIssue(ctx context.Context, number int, reason string) error {
	_, _, err := r.api.Issues.Edit(ctx, r.owner, r.name, number,
		&gh.IssueRequest{State: new("closed"), StateReason: &reason})
	return r.classify(err, "closing %s#%d", r, number)
}
