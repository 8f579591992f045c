package github

import (
	"context"
	"net/http"
	"slices"
	"time"

	gh "github.com/google/go-github/v62/github"
)

// Comment is a comment on an issue or in a pull request's conversation.
type Comment struct {
	ID                   int64
	Author               User
	Body                 string
	CreatedAt, UpdatedAt time.Time
}

// Key returns the key of a comment that one of Handoff's own accounts posted, and otherwise "".
func (c Comment) Key(selves []User) string {
	if !slices.ContainsFunc(selves, func(self User) bool { return self.ID == c.Author.ID }) {
		return ""
	}
	return keyIn(c.Body)
}

func commentFrom(c *gh.IssueComment) Comment {
	return Comment{
		ID:        c.GetID(),
		Author:    userFrom(c.GetUser()),
		Body:      c.GetBody(),
		CreatedAt: c.GetCreatedAt().Time,
		UpdatedAt: c.GetUpdatedAt().Time,
	}
}

// IssueComments returns all comments on an issue or pull request, oldest first.
func (c *Client) IssueComments(ctx context.Context, repo string, number int) ([]Comment, error) {
	r, err := c.forRepo(repo)
	if err != nil {
		return nil, err
	}
	listed, err := allPages(func(page gh.ListOptions) ([]*gh.IssueComment, *gh.Response, error) {
		return r.api.Issues.ListComments(ctx, r.owner, r.name, number, &gh.IssueListCommentsOptions{ListOptions: page})
	})
	return convert(listed, commentFrom), r.classify(err, "listing the comments on %s#%d", r, number)
}

// EnsureComment makes sure that an issue or pull request has exactly one comment for key, and that its text is body.
func (c *Client) EnsureComment(ctx context.Context, repo string, number int, key, body string) error {
	r, err := c.forRepo(repo)
	if err != nil {
		return err
	}
	want := &gh.IssueComment{Body: new(withMarker(body, key))}
	comment, err := keyed[Comment]{
		key:      key,
		list:     func(ctx context.Context, _ []User) ([]Comment, error) { return c.IssueComments(ctx, repo, number) },
		describe: func(c Comment) (int64, int64, string) { return c.ID, c.Author.ID, c.Body },
		create: func(ctx context.Context) (Comment, error) {
			created, _, err := r.api.Issues.CreateComment(ctx, r.owner, r.name, number, want)
			return commentFrom(created), r.classify(err, "commenting on %s#%d", r, number)
		},
		discard: func(ctx context.Context, duplicate Comment) error { return r.deleteComment(ctx, duplicate.ID) },
	}.ensure(ctx, c)
	if err != nil || comment.Body == want.GetBody() {
		return err
	}
	_, _, err = r.api.Issues.EditComment(ctx, r.owner, r.name, comment.ID, want)
	return r.classify(err, "updating a comment on %s#%d", r, number)
}

func (r repoClient) deleteComment(ctx context.Context, id int64) error {
	_, err := r.api.Issues.DeleteComment(ctx, r.owner, r.name, id)
	err = r.classify(err, "deleting a repeated comment in %s", r)
	if refused(err, http.StatusNotFound) {
		return nil // Another worker deleted it first.
	}
	return err
}

// EnsureCommentEyes reacts to a comment with 👀. Set onReview for a comment on a pull request's diff.
func (c *Client) EnsureCommentEyes(ctx context.Context, repo string, commentID int64, onReview bool) error {
	r, err := c.forRepo(repo)
	if err != nil {
		return err
	}
	react := r.api.Reactions.CreateIssueCommentReaction
	if onReview {
		react = r.api.Reactions.CreatePullRequestCommentReaction
	}
	_, _, err = react(ctx, r.owner, r.name, commentID, "eyes")
	return r.classify(err, "reacting to a comment in %s", r)
}
