package github

import (
	"context"
	"fmt"
	"net/http"
	"strconv"

	"github.com/handoff/handoff/internal/fault"
)

// NewReviewComment is a comment for a pull request's diff.
type NewReviewComment struct {
	// Key is hidden in the comment, where Comment.Key finds it again.
	Key, Body string
	// ReplyTo is the first comment of the thread to reply in. If it is zero, the other fields place a new thread.
	ReplyTo      int64
	Commit, Path string
	// Line is zero for the whole file.
	StartLine, Line int64
	Removed         bool
}

func (n NewReviewComment) request() (path string, fields map[string]any) {
	fields = map[string]any{"body": withMarker(n.Body, n.Key)}
	if n.ReplyTo != 0 {
		return fmt.Sprintf("/comments/%d/replies", n.ReplyTo), fields
	}
	fields["commit_id"] = n.Commit
	fields["path"] = n.Path
	if n.Line == 0 {
		fields["subject_type"] = "file"
		return "/comments", fields
	}
	fields["line"] = n.Line
	fields["side"] = "RIGHT"
	if n.Removed {
		fields["side"] = "LEFT"
	}
	if n.StartLine != 0 {
		fields["start_line"] = n.StartLine
		fields["start_side"] = fields["side"]
	}
	return "/comments", fields
}

// PostReviewComment returns the new comment's ID. It is not safe to repeat, so look for the comment's key first.
func (c *Client) PostReviewComment(ctx context.Context, repo string, number int, n NewReviewComment) (int64, error) {
	r, err := c.forRepo(repo)
	if err != nil {
		return 0, err
	}
	var created struct{ ID int64 }
	path, fields := n.request()
	_, err = r.send(ctx, http.MethodPost, pullPath(number)+path, fields, &created)
	err = r.classify(err, "commenting on the diff of %s#%d", r, number)
	if invalid(err, "submitted too quickly") {
		return 0, fault.Limited(defaultLimitWait, "GitHub takes no more comments on %s#%d for now", r, number)
	}
	return created.ID, err
}

// IsOutsideDiff reports whether GitHub refused a comment for its place. Its API takes only lines within one hunk.
func IsOutsideDiff(err error) bool { return refused(err, http.StatusUnprocessableEntity) }

// ReviewThread is the state of a thread on a pull request's diff.
type ReviewThread struct {
	NodeID string
	// FirstComment is the ID that the REST API has for the thread's first comment.
	FirstComment int64
	Resolved     bool
	ResolvedBy   string
}

const threadsQuery = `query($owner: String!, $name: String!, $after: String) { repository(owner: $owner, name: $name) {
	pullRequest(number: %d) { reviewThreads(first: 100, after: $after) { pageInfo { hasNextPage endCursor }
		nodes { id isResolved resolvedBy { login } comments(first: 1) { nodes { fullDatabaseId } } } } } } }`

type threadsPage struct {
	PageInfo struct {
		HasNextPage bool
		EndCursor   string
	}
	Nodes []struct {
		ID         string
		IsResolved bool
		ResolvedBy struct{ Login string }
		// A BigInt is sent as a string.
		Comments struct {
			Nodes []struct{ FullDatabaseID string }
		}
	}
}

// ReviewThreads lists a pull request's threads. It uses GraphQL, because the REST API does not say what is resolved.
func (c *Client) ReviewThreads(ctx context.Context, repo string, number int) (threads []ReviewThread, _ error) {
	r, err := c.forRepo(repo)
	if err != nil {
		return nil, err
	}
	variables := map[string]string{"owner": r.owner, "name": r.name}
	for {
		var data struct {
			Repository struct {
				PullRequest struct{ ReviewThreads threadsPage }
			}
		}
		if err := r.graphQL(ctx, fmt.Sprintf(threadsQuery, number), variables, &data); err != nil {
			return nil, r.classify(err, "listing the review threads of %s#%d", r, number)
		}
		page := data.Repository.PullRequest.ReviewThreads
		for _, node := range page.Nodes {
			for _, first := range node.Comments.Nodes {
				id, err := strconv.ParseInt(first.FullDatabaseID, 10, 64)
				if err != nil {
					return nil, fmt.Errorf("reading a review thread of %s#%d: %w", r, number, err)
				}
				threads = append(threads, ReviewThread{
					NodeID: node.ID, FirstComment: id, Resolved: node.IsResolved, ResolvedBy: node.ResolvedBy.Login,
				})
			}
		}
		if !page.PageInfo.HasNextPage {
			return threads, nil
		}
		variables["after"] = page.PageInfo.EndCursor
	}
}

// ResolveReviewThread resolves or reopens a thread. GitHub asks an App for the permission to write contents.
func (c *Client) ResolveReviewThread(ctx context.Context, repo, nodeID string, resolved bool) error {
	r, err := c.forRepo(repo)
	if err != nil {
		return err
	}
	name := "unresolveReviewThread"
	if resolved {
		name = "resolveReviewThread"
	}
	mutation := "mutation($id: ID!) { " + name + "(input: {threadId: $id}) { thread { isResolved } } }"
	err = r.graphQL(ctx, mutation, map[string]string{"id": nodeID}, nil)
	return r.classify(err, "resolving or reopening a review thread in %s", r)
}
