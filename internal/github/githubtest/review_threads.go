package githubtest

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// lineInput has the fields of a request that place a comment on the diff.
type lineInput struct {
	Path, Side  string
	Line        int
	StartLine   int    `json:"start_line"`
	SubjectType string `json:"subject_type"`
}

var (
	hunkHeader = regexp.MustCompile(`(?m)^@@ -(\d+),?(\d*) \+(\d+),?(\d*) @@`)
	pullNumber = regexp.MustCompile(`pullRequest\(number: (\d+)\)`)
)

// createReviewComment refuses, as GitHub does, a file that the diff lacks, and lines that are not within one hunk.
func createReviewComment(c *call) reply {
	in := c.input
	line := LineComment{Path: in.Path, StartLine: in.StartLine, Line: in.Line, Removed: in.Side == "LEFT"}
	line.Body = text(in.Body)
	diff, err := c.repo.bare.run("diff", c.repo.tips[c.issue.pull.base]+"..."+in.CommitID, "--", in.Path)
	switch {
	case err != nil:
		return badField("PullRequestReviewComment", "commit_id", "invalid")
	case diff == "":
		return badField("PullRequestReviewComment", "pull_request_review_thread.path", "invalid")
	case in.SubjectType != "file" && !line.isInHunkOf(diff):
		return badField("PullRequestReviewComment", "pull_request_review_thread.line", "invalid")
	}
	c.issue.addReview(c.user, Review{State: "COMMENTED", Commit: in.CommitID, Comments: []LineComment{line}}, 0)
	return c.createdReviewComment()
}

func (l LineComment) isInHunkOf(diff string) bool {
	return slices.ContainsFunc(hunkHeader.FindAllStringSubmatch(diff, -1), func(header []string) bool {
		side := header[3:]
		if l.Removed {
			side = header[1:]
		}
		start, _ := strconv.Atoi(side[0])
		count, err := strconv.Atoi(side[1])
		if err != nil {
			count = 1
		}
		return start <= l.Line && l.Line < start+count && (l.StartLine == 0 || start <= l.StartLine)
	})
}

// createReviewReply takes a reply only to a thread's first comment.
func createReviewReply(c *call) reply {
	for _, to := range c.issue.pull.comments {
		if c.pathHasID("comment_id", to.ID) && to.InReplyTo == 0 {
			c.issue.addReply(c.user, to, text(c.input.Body))
			return c.createdReviewComment()
		}
	}
	return notFound
}

func (c *call) createdReviewComment() reply {
	comments := c.issue.pull.comments
	return created(c.issue.reviewCommentJSON(comments[len(comments)-1]))
}

func threadNodeID(first ReviewComment) string { return fmt.Sprint("PRRT_", first.ID) }

// listReviewThreads answers GraphQL's reviewThreads. A cursor is the number of threads that came before.
func listReviewThreads(c *call, r *Repo) reply {
	var i *issue
	if number := pullNumber.FindStringSubmatch(c.input.Query); number != nil && c.accessTo(r) > None {
		i = r.issue(number[1])
	}
	if i == nil || i.pull == nil {
		return graphQLFailure("NOT_FOUND", "Could not resolve to a PullRequest.")
	}
	firsts := filter(i.pull.comments, func(comment ReviewComment) bool { return comment.InReplyTo == 0 })
	start, _ := strconv.Atoi(c.input.Variables.After)
	end := min(start+c.server.pageLimit, len(firsts))
	nodes := each(firsts[min(start, end):end], func(first ReviewComment) object {
		node := object{
			"id": threadNodeID(first), "isResolved": first.ResolvedBy != "", "resolvedBy": nil,
			"comments": object{"nodes": []object{{"fullDatabaseId": fmt.Sprint(first.ID)}}},
		}
		if first.ResolvedBy != "" {
			node["resolvedBy"] = object{"login": first.ResolvedBy}
		}
		return node
	})
	page := object{"nodes": nodes, "pageInfo": object{"hasNextPage": end < len(firsts), "endCursor": strconv.Itoa(end)}}
	return ok(object{"data": object{"repository": object{"pullRequest": object{"reviewThreads": page}}}})
}

// resolveReviewThread answers that mutation, and unresolveReviewThread.
func resolveReviewThread(c *call) reply {
	resolved := !strings.Contains(c.input.Query, "unresolveReviewThread")
	isNamed := func(comment ReviewComment) bool { return threadNodeID(comment) == c.input.Variables.ID }
	for _, r := range c.server.repos {
		for _, i := range filter(r.issues, func(i *issue) bool { return i.pull != nil }) {
			at := slices.IndexFunc(i.pull.comments, isNamed)
			if at < 0 {
				continue
			}
			if c.accessTo(r) < Write || !c.allows("contents", "write") {
				return graphQLFailure("FORBIDDEN", "Resource not accessible by integration")
			}
			i.resolveThread(c.user, at, resolved)
			name := map[bool]string{true: "resolveReviewThread", false: "unresolveReviewThread"}[resolved]
			return ok(object{"data": object{name: object{"thread": object{"isResolved": resolved}}}})
		}
	}
	return graphQLFailure("NOT_FOUND", "Could not resolve to a node with the global id of '"+c.input.Variables.ID+"'")
}

// ResolveThread resolves or reopens the thread that a comment began. The pull request does not count as updated.
func (r *Repo) ResolveThread(by User, number int, commentID int64, resolved bool) error {
	return r.changeReviewComment(number, commentID, func(i *issue, at int) { i.resolveThread(by, at, resolved) })
}

func (i *issue) resolveThread(by User, at int, resolved bool) {
	first := &i.pull.comments[at]
	action := "unresolved"
	first.ResolvedBy = ""
	if resolved {
		action = "resolved"
		first.ResolvedBy = by.Login
	}
	thread := object{"node_id": threadNodeID(*first), "comments": []object{i.reviewCommentJSON(*first)}}
	i.repo.emit(by, "pull_request_review_thread",
		object{"action": action, "thread": thread, "pull_request": i.pullJSON()})
}

// EditReviewComment replaces the text of a comment on the diff.
func (r *Repo) EditReviewComment(by User, number int, commentID int64, body string) error {
	return r.changeReviewComment(number, commentID, func(i *issue, at int) {
		i.pull.comments[at].Body = body
		i.announceReviewComment(by, "edited", i.pull.comments[at])
	})
}

// DeleteReviewComment deletes a comment on the diff that has no replies.
func (r *Repo) DeleteReviewComment(by User, number int, commentID int64) error {
	return r.changeReviewComment(number, commentID, func(i *issue, at int) {
		deleted := i.pull.comments[at]
		i.pull.comments = slices.Delete(slices.Clone(i.pull.comments), at, at+1)
		i.announceReviewComment(by, "deleted", deleted)
	})
}

func (r *Repo) changeReviewComment(number int, commentID int64, change func(i *issue, at int)) error {
	return r.changePull(number, func(i *issue) error {
		at := slices.IndexFunc(i.pull.comments, func(c ReviewComment) bool { return c.ID == commentID })
		if at < 0 {
			return fmt.Errorf("%s#%d has no review comment %d", r.Name, number, commentID)
		}
		change(i, at)
		return nil
	})
}

func (i *issue) announceReviewComment(by User, action string, comment ReviewComment) {
	i.repo.emit(by, "pull_request_review_comment",
		object{"action": action, "comment": i.reviewCommentJSON(comment), "pull_request": i.pullJSON()})
}
