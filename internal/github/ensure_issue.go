package github

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	gh "github.com/google/go-github/v62/github"
)

// ErrIssuesDisabled is wrapped by EnsureIssue's error when the repository has issues switched off.
var ErrIssuesDisabled = errors.New("issues are disabled")

const (
	// clockSkew widens the search for an earlier issue, in case this machine's clock is ahead of GitHub's.
	clockSkew  = time.Hour
	labelColor = "d93f0b"
	// closingSlack covers Handoff closing an issue at about the time that a new problem is raised. Without it, that
	// could be mistaken for a person closing the issue in response to the new problem.
	closingSlack = 15 * time.Second
)

// IssueDraft is what an issue that Handoff opens should say. Label and Assignee may be empty.
type IssueDraft struct {
	Key, Title, Body, Label, Assignee string
	// Since is a time before the first attempt to open this issue. It shortens the search, and may be zero.
	Since time.Time
	// Raised is when the problem began. An issue that was closed after that time is not reopened. It may be zero.
	Raised time.Time
}

// EnsureIssue makes sure that there is exactly one open issue for draft.Key. It reopens and updates an earlier issue if
// there is one. The issue is opened even if the assignee cannot be assigned.
func (c *Client) EnsureIssue(ctx context.Context, repo string, draft IssueDraft) (Issue, error) {
	r, err := c.forRepo(repo)
	if err != nil {
		return Issue{}, err
	}
	draft.Title = fitTitle(draft.Title)
	draft.Body = withMarker(draft.Body, draft.Key)
	issue, err := r.keyedIssue(draft).ensure(ctx, c)
	if err != nil {
		return Issue{}, markIssuesDisabled(err)
	}
	closedSinceRaised := !draft.Raised.IsZero() && issue.GetClosedAt().After(draft.Raised.Add(closingSlack))
	if issue.GetState() != "open" && closedSinceRaised {
		return issueFrom(issue), nil
	}
	issue, err = r.updateIssue(ctx, issue, draft)
	if err != nil {
		return Issue{}, markIssuesDisabled(err)
	}
	return r.tryToAssign(ctx, issueFrom(issue), draft.Assignee), nil
}

// markIssuesDisabled adds ErrIssuesDisabled to a 410, with which GitHub says that a repository has no issues.
func markIssuesDisabled(err error) error {
	if refused(err, http.StatusGone) {
		return fmt.Errorf("%w: %w", ErrIssuesDisabled, err)
	}
	return err
}

// FindIssue returns the issue that EnsureIssue opened for draft.Key, or the zero Issue if there is none.
func (c *Client) FindIssue(ctx context.Context, repo string, draft IssueDraft) (Issue, error) {
	r, err := c.forRepo(repo)
	if err != nil {
		return Issue{}, err
	}
	selves, err := c.Selves(ctx)
	if err != nil {
		return Issue{}, err
	}
	issues := r.keyedIssue(draft)
	found, err := issues.find(ctx, selves)
	if err != nil || len(found) == 0 {
		return Issue{}, err
	}
	return issueFrom(slices.MinFunc(found, issues.compare)), nil
}

func (r repoClient) keyedIssue(draft IssueDraft) keyed[*gh.Issue] {
	return keyed[*gh.Issue]{
		key: draft.Key,
		list: func(ctx context.Context, selves []User) ([]*gh.Issue, error) {
			return r.issuesBy(ctx, selves, draft.Since)
		},
		describe: func(i *gh.Issue) (int64, int64, string) { return int64(i.GetNumber()), i.User.GetID(), i.GetBody() },
		create:   func(ctx context.Context) (*gh.Issue, error) { return r.createIssue(ctx, draft) },
		discard: func(ctx context.Context, duplicate *gh.Issue) error {
			if duplicate.GetState() != "open" {
				return nil
			}
			return r.closeIssue(ctx, duplicate.GetNumber(), "not_planned")
		},
	}
}

// issuesBy lists the issues that authors opened. It does not filter by label, which a person may have removed.
func (r repoClient) issuesBy(ctx context.Context, authors []User, since time.Time) ([]*gh.Issue, error) {
	if !since.IsZero() {
		since = since.Add(-clockSkew)
	}
	var issues []*gh.Issue
	for _, author := range authors {
		listed, err := r.listIssues(ctx,
			gh.IssueListByRepoOptions{Creator: author.Login, Sort: "created", Direction: "asc", Since: since})
		if err != nil {
			return nil, err
		}
		issues = append(issues, listed...)
	}
	return slices.DeleteFunc(issues, (*gh.Issue).IsPullRequest), nil
}

func (r repoClient) createIssue(ctx context.Context, draft IssueDraft) (*gh.Issue, error) {
	request := &gh.IssueRequest{Title: &draft.Title, Body: &draft.Body}
	if draft.Label != "" {
		if err := r.ensureLabel(ctx, draft.Label); err != nil {
			return nil, err
		}
		request.Labels = &[]string{draft.Label}
	}
	issue, _, err := r.api.Issues.Create(ctx, r.owner, r.name, request)
	return issue, r.classify(err, "opening an issue in %s", r)
}

// updateIssue reopens an issue and brings its text up to date. It adds the label only when reopening: if an open issue
// lacks the label, somebody chose to remove it.
func (r repoClient) updateIssue(ctx context.Context, issue *gh.Issue, draft IssueDraft) (*gh.Issue, error) {
	closed := issue.GetState() != "open"
	if !closed && issue.GetTitle() == draft.Title && issue.GetBody() == draft.Body {
		return issue, nil
	}
	request := &gh.IssueRequest{Title: &draft.Title, Body: &draft.Body, State: new("open")}
	if closed && draft.Label != "" {
		labels := []string{draft.Label}
		for _, label := range issue.Labels {
			if !strings.EqualFold(label.GetName(), draft.Label) {
				labels = append(labels, label.GetName())
			}
		}
		request.Labels = &labels
	}
	updated, _, err := r.api.Issues.Edit(ctx, r.owner, r.name, issue.GetNumber(), request)
	return updated, r.classify(err, "updating %s#%d", r, issue.GetNumber())
}

// ensureLabel creates a label if it is missing. It ignores a refusal, because an issue without a label is better than
// no issue.
func (r repoClient) ensureLabel(ctx context.Context, name string) error {
	_, _, err := r.api.Issues.GetLabel(ctx, r.owner, r.name, url.PathEscape(name))
	err = r.classify(err, "reading the label %q of %s", name, r)
	if refused(err, http.StatusNotFound) {
		_, _, err = r.api.Issues.CreateLabel(ctx, r.owner, r.name, &gh.Label{Name: &name, Color: new(labelColor)})
		err = r.classify(err, "creating the label %q in %s", name, r)
	}
	if IsUnavailable(err) || invalid(err, "already_exists") {
		return nil
	}
	return err
}

// tryToAssign assigns an issue and ignores failure. It is a separate request because GitHub refuses to create an issue
// at all if one of its assignees is invalid.
func (r repoClient) tryToAssign(ctx context.Context, issue Issue, login string) Issue {
	if login == "" || slices.ContainsFunc(issue.Assignees, func(a string) bool { return strings.EqualFold(a, login) }) {
		return issue
	}
	assigned, _, err := r.api.Issues.AddAssignees(ctx, r.owner, r.name, issue.Number, []string{login})
	if err != nil {
		return issue
	}
	return issueFrom(assigned)
}
