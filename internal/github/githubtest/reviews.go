package githubtest

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Review is a review. State is APPROVED, CHANGES_REQUESTED, COMMENTED, or PENDING for one not yet submitted.
type Review struct {
	State, Body string
	Comments    []LineComment
	// Commit defaults to the pull request's head.
	Commit string
}

// LineComment is a review's comment on a line of the diff, or on the lines from StartLine to Line.
type LineComment struct {
	Path      string
	Line      int
	Body      string
	StartLine int
	// Removed puts the comment on the left side.
	Removed bool
}

// ReviewComment is a copy of the state of a comment on the diff.
type ReviewComment struct {
	Comment
	ReviewID, InReplyTo int64
	Path                string
	StartLine, Line     int
	Removed             bool
	// ResolvedBy is set on the first comment of a resolved thread.
	ResolvedBy string

	sha string
}

type review struct {
	id                       int64
	author, state, body, sha string
	submitted                time.Time
}

const pendingReview = "PENDING"

// changePull runs change on a pull request with the server's lock held.
func (r *Repo) changePull(number int, change func(*issue) error) error {
	r.server.mu.Lock()
	defer r.server.unlock()
	i := r.issue(strconv.Itoa(number))
	if i == nil || i.pull == nil {
		return fmt.Errorf("%s has no pull request %d", r.Name, number)
	}
	return change(i)
}

// AddReview puts a review on a pull request's last commit, and sends a webhook for it and for each comment.
func (r *Repo) AddReview(by User, number int, submitted Review) error {
	return r.changePull(number, func(i *issue) error {
		i.addReview(by, submitted, 0)
		return nil
	})
}

// Reply answers a comment on the diff. As on GitHub, that makes a review with no body.
func (r *Repo) Reply(by User, number int, commentID int64, body string) error {
	return r.changeReviewComment(number, commentID,
		func(i *issue, at int) { i.addReply(by, i.pull.comments[at], body) })
}

func (i *issue) addReply(by User, to ReviewComment, body string) {
	answer := LineComment{Path: to.Path, StartLine: to.StartLine, Line: to.Line, Removed: to.Removed, Body: body}
	i.addReview(by, Review{State: "COMMENTED", Commit: to.sha, Comments: []LineComment{answer}},
		cmp.Or(to.InReplyTo, to.ID))
}

func (i *issue) addReview(by User, given Review, inReplyTo int64) {
	r := i.repo
	p := i.pull
	at := r.server.now()
	v := review{
		id:        r.server.nextID(),
		author:    by.Login,
		state:     strings.ToUpper(given.State),
		body:      given.Body,
		sha:       cmp.Or(given.Commit, p.headSHA),
		submitted: at,
	}
	p.reviews = append(p.reviews, v)
	if v.state == pendingReview {
		return
	}
	i.updated = at
	p.reviewers = filter(p.reviewers, func(login string) bool { return login != by.Login })
	announced := fill(i.reviewJSON(v), strings.ToLower(v.state), "state")
	r.emit(by, "pull_request_review", object{"action": "submitted", "review": announced, "pull_request": i.pullJSON()})
	for _, line := range given.Comments {
		comment := ReviewComment{
			Comment:   Comment{ID: r.server.nextID(), Author: by.Login, Body: line.Body, Created: at, Updated: at},
			ReviewID:  v.id,
			InReplyTo: inReplyTo,
			Path:      line.Path,
			StartLine: line.StartLine,
			Line:      line.Line,
			Removed:   line.Removed,
			sha:       v.sha,
		}
		p.comments = append(p.comments, comment)
		i.announceReviewComment(by, "created", comment)
	}
}

// reviewedJSON has the fields that a review and its comments have in common.
func (i *issue) reviewedJSON(id int64, author, sha, body string) object {
	pull := i.repo.apiURL("/pulls/%d", i.number)
	return identified(id, object{
		"body":               body,
		"user":               i.repo.server.userJSON(author),
		"author_association": "COLLABORATOR",
		"commit_id":          sha,
		"html_url":           i.pageURL(),
		"pull_request_url":   pull,
		"_links":             fill(object{}, object{"href": pull}, "self html pull_request"),
	})
}

func (i *issue) reviewJSON(v review) object {
	o := i.reviewedJSON(v.id, v.author, v.sha, v.body)
	o["state"] = v.state
	if v.state != pendingReview {
		o["submitted_at"] = v.submitted
	}
	return o
}

// reviewCommentJSON renders a comment on the diff. Once the comment's file has changed, the comment is outdated and has
// no current line.
func (i *issue) reviewCommentJSON(c ReviewComment) object {
	o := i.reviewedJSON(c.ID, c.Author, c.sha, c.Body)
	o["created_at"] = c.Created
	o["updated_at"] = c.Updated
	o["url"] = i.repo.apiURL("/pulls/comments/%d", c.ID)
	o["path"] = c.Path
	o["diff_hunk"] = fmt.Sprintf("@@ -%d +%[1]d @@", c.Line)
	o["pull_request_review_id"] = c.ReviewID
	o["original_commit_id"] = c.sha
	o["original_line"] = c.Line
	o["original_start_line"] = orNull(c.StartLine)
	if _, changed := i.repo.bare.run("diff", "--quiet", c.sha, i.pull.headSHA, "--", c.Path); changed == nil {
		o["line"] = c.Line
		o["start_line"] = orNull(c.StartLine)
	}
	o["side"] = "RIGHT"
	if c.Removed {
		o["side"] = "LEFT"
	}
	if c.StartLine != 0 {
		o["start_side"] = o["side"]
	}
	o["subject_type"] = "line"
	if c.Line == 0 {
		o["subject_type"] = "file"
	}
	if c.InReplyTo != 0 {
		o["in_reply_to_id"] = c.InReplyTo
	}
	return o
}

func listReviews(c *call) reply {
	visible := filter(c.issue.pull.reviews,
		func(v review) bool { return v.state != pendingReview || v.author == c.user.Login })
	return ok(each(pageOf(c, visible), func(v review) object { return c.issue.reviewJSON(v) }))
}

func listReviewComments(c *call) reply {
	return ok(each(pageOf(c, c.issue.pull.comments),
		func(comment ReviewComment) object { return c.issue.reviewCommentJSON(comment) }))
}

func getReview(c *call) reply {
	for _, v := range c.issue.pull.reviews {
		if c.pathHasID("review_id", v.id) {
			return ok(c.issue.reviewJSON(v))
		}
	}
	return notFound
}

func getReviewComment(c *call) reply {
	for _, i := range filter(c.repo.issues, func(i *issue) bool { return i.pull != nil }) {
		for _, comment := range i.pull.comments {
			if c.pathHasID("comment_id", comment.ID) {
				return ok(i.reviewCommentJSON(comment))
			}
		}
	}
	return notFound
}

func reactToReviewComment(c *call) reply {
	isNamed := func(comment ReviewComment) bool { return c.pathHasID("comment_id", comment.ID) }
	for _, i := range filter(c.repo.issues, func(i *issue) bool { return i.pull != nil }) {
		if at := slices.IndexFunc(i.pull.comments, isNamed); at >= 0 {
			return c.react(&i.pull.comments[at].Reactions)
		}
	}
	return notFound
}
