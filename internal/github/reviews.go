package github

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	gh "github.com/google/go-github/v62/github"

	"github.com/handoff/handoff/internal/fault"
)

// Review is a submitted review of a pull request.
type Review struct {
	ID     int64
	Author User
	// State is approved, changes_requested, commented or dismissed.
	State, Body, CommitSHA string
	At                     time.Time
}

// ReviewComment is a comment on a pull request's diff.
type ReviewComment struct {
	Comment
	ReviewID, InReplyTo int64
	Path                string
	// StartLine is zero unless the comment spans several lines. Line is zero for a comment on a whole file. If the
	// lines are no longer in the diff, both refer to the commit that was reviewed.
	StartLine, Line int
	DiffHunk        string
	Original        OriginalPosition
}

// OriginalPosition is where a comment was when it was written.
type OriginalPosition struct {
	Commit          string
	StartLine, Line int
	// Removed means that the lines are on the diff's left side.
	Removed bool
}

// FirstInThread returns the ID of the comment that began the thread.
func (c ReviewComment) FirstInThread() int64 { return cmp.Or(c.InReplyTo, c.ID) }

// Reviews returns the submitted reviews in order of submission, which can differ from the order of their IDs.
func (c *Client) Reviews(ctx context.Context, repo string, number int) ([]Review, error) {
	r, err := c.forRepo(repo)
	if err != nil {
		return nil, err
	}
	listed, err := listAs[gh.PullRequestReview](ctx, r, pullPath(number)+"/reviews", nil)
	var reviews []Review
	for _, v := range listed {
		if state := strings.ToLower(v.GetState()); state != "pending" {
			reviews = append(reviews, Review{
				ID:        v.GetID(),
				Author:    userFrom(v.User),
				State:     state,
				Body:      v.GetBody(),
				CommitSHA: v.GetCommitID(),
				At:        v.GetSubmittedAt().Time,
			})
		}
	}
	slices.SortStableFunc(reviews, func(a, b Review) int { return a.At.Compare(b.At) })
	return reviews, r.classify(err, "listing the reviews of %s#%d", r, number)
}

// ReviewComments returns the comments on a pull request's diff, oldest first.
func (c *Client) ReviewComments(ctx context.Context, repo string, number int) ([]ReviewComment, error) {
	r, err := c.forRepo(repo)
	if err != nil {
		return nil, err
	}
	listed, err := listAs[*gh.PullRequestComment](ctx, r, pullPath(number)+"/comments", nil)
	comments := convert(listed, reviewCommentFrom)
	slices.SortFunc(comments, func(a, b ReviewComment) int { return cmp.Compare(a.ID, b.ID) })
	return comments, r.classify(err, "listing the review comments on %s#%d", r, number)
}

func reviewCommentFrom(c *gh.PullRequestComment) ReviewComment {
	comment := ReviewComment{
		Comment: commentFrom(
			&gh.IssueComment{ID: c.ID, User: c.User, Body: c.Body, CreatedAt: c.CreatedAt, UpdatedAt: c.UpdatedAt},
		),
		ReviewID:  c.GetPullRequestReviewID(),
		InReplyTo: c.GetInReplyTo(),
		Path:      c.GetPath(),
		DiffHunk:  c.GetDiffHunk(),
	}
	comment.Original.Commit = c.GetOriginalCommitID()
	if c.GetSubjectType() == "file" {
		return comment
	}
	comment.Original.Line = c.GetOriginalLine()
	comment.Original.Removed = c.GetSide() == "LEFT"
	// A range can start on the other side, whose line numbers mean nothing on this one.
	if c.GetStartSide() == c.GetSide() && c.GetOriginalStartLine() < c.GetOriginalLine() {
		comment.Original.StartLine = c.GetOriginalStartLine()
	}
	if c.Line != nil {
		comment.StartLine = c.GetStartLine()
		comment.Line = c.GetLine()
	} else {
		comment.StartLine = c.GetOriginalStartLine()
		comment.Line = c.GetOriginalLine()
	}
	return comment
}

// RequestReviewers asks owners, written as login, @login or @org/team, to review a pull request. It skips those whom
// GitHub cannot ask, and then reports any team that Handoff may not see.
// Asking again has no effect on somebody who has not reviewed yet.
func (c *Client) RequestReviewers(ctx context.Context, repo string, number int, owners []string) error {
	r, err := c.forRepo(repo)
	if err != nil {
		return err
	}
	asked := map[string]bool{}
	var hiddenTeams []string
	for _, owner := range owners {
		owner = strings.ToLower(strings.TrimPrefix(owner, "@"))
		request := gh.ReviewersRequest{Reviewers: []string{owner}}
		org, team, isTeam := strings.Cut(owner, "/")
		if isTeam {
			request = gh.ReviewersRequest{TeamReviewers: []string{team}}
		}
		// A request names a team by its slug alone, so a team of another organization would be mistaken for the team
		// with that slug in this one.
		if asked[owner] || owner == "" || strings.Contains(owner, "@") || (isTeam && !strings.EqualFold(org, r.owner)) {
			continue
		}
		asked[owner] = true
		// Ask one at a time, because one invalid name makes GitHub refuse the whole request.
		_, err := r.send(ctx, http.MethodPost, pullPath(number)+"/requested_reviewers", request, nil)
		err = r.classify(err, "asking %s to review %s#%d", owner, r, number)
		if err != nil && !refused(err, http.StatusUnprocessableEntity) {
			return err
		}
		if isTeam && invalid(err, "could not resolve to a node") {
			hiddenTeams = append(hiddenTeams, owner)
		}
	}
	if len(hiddenTeams) > 0 {
		return fault.Permanent("Give the App the permission to read members, or the token the scope read:org.",
			"GitHub does not let Handoff see the team %s", strings.Join(hiddenTeams, ", "))
	}
	return nil
}
