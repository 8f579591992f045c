package githubtest

import (
	"fmt"
	"strconv"
	"time"
)

// Review is a submitted review. State is APPROVED, CHANGES_REQUESTED or COMMENTED.
type Review struct {
	State, Body string
	Comments    []LineComment
}

// LineComment is a review's comment on a line of the diff.
type LineComment struct {
	Path string
	Line int
	Body string
}

type review struct {
	Review
	id          int64
	commentIDs  []int64
	author, sha string
	submitted   time.Time
}

// AddReview puts a review on a pull request's last commit. It sends no webhook.
func (r *Repo) AddReview(by User, number int, submitted Review) error {
	r.server.mu.Lock()
	defer r.server.unlock()
	i := r.issue(strconv.Itoa(number))
	if i == nil || i.pull == nil {
		return fmt.Errorf("%s has no pull request %d", r.Name, number)
	}
	i.pull.reviews = append(i.pull.reviews, review{
		Review: submitted, id: r.server.nextID(), author: by.Login, sha: i.pull.headSHA, submitted: now(),
		commentIDs: each(submitted.Comments, func(LineComment) int64 { return r.server.nextID() }),
	})
	return nil
}

// reviewedJSON has the fields that a review and its comments have in common.
func (c *call) reviewedJSON(id int64, v review, body string) object {
	pull := c.repo.apiURL("/pulls/%d", c.issue.number)
	return identified(id, object{
		"body": body, "user": c.server.userJSON(v.author), "author_association": "COLLABORATOR", "commit_id": v.sha,
		"html_url": c.repo.pageURL(c.issue), "pull_request_url": pull, "_links": fill(object{}, object{"href": pull}, "self html pull_request"),
	})
}

func listReviews(c *call) reply {
	return ok(each(pageOf(c, c.issue.pull.reviews), func(v review) object {
		o := c.reviewedJSON(v.id, v, v.Body)
		o["state"], o["submitted_at"] = v.State, v.submitted
		return o
	}))
}

func listReviewComments(c *call) reply {
	var comments []object
	for _, v := range c.issue.pull.reviews {
		for at, comment := range v.Comments {
			o := fill(c.reviewedJSON(v.commentIDs[at], v, comment.Body), v.submitted, "created_at updated_at")
			o["path"], o["line"], o["diff_hunk"] = comment.Path, comment.Line, fmt.Sprintf("@@ -%d +%[1]d @@", comment.Line)
			o["pull_request_review_id"], o["original_commit_id"], o["url"] = v.id, v.sha, c.repo.apiURL("/pulls/comments/%d", v.commentIDs[at])
			comments = append(comments, o)
		}
	}
	return ok(pageOf(c, comments))
}
