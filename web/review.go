package web

import (
	"context"
	"net/url"

	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/internal/review"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

// reviewAction is done to the commit that a person saw, on the page or through the API.
type reviewAction struct {
	name, summary string
	do            func(ctx context.Context, by store.User, id, commit string) (task.Task, error)
}

func (s *server) reviewActions() []reviewAction {
	return []reviewAction{
		{"ready", "Mark the pull request ready", s.review.MarkReady},
		{"approve", "Approve a commit", s.review.Approve},
		{"close-pull-request", "Close the pull request", s.review.ClosePullRequest},
	}
}

func (s *server) routeReviewPages(get, post addPage) {
	get("/tasks/:id/files", taskReader, s.showFiles)
	get("/tasks/:id/files/part", taskReader, s.showFilesPart)
	post("/tasks/:id/comments", taskWriter, s.saveComment)
	post("/tasks/:id/send-comments", taskWriter, s.sendComments)
	post("/tasks/:id/merge", taskWriter, s.merge)
	for _, action := range s.reviewActions() {
		post("/tasks/:id/"+action.name, taskWriter, func(c *gin.Context) error {
			return s.act(func(ctx context.Context, by store.User, id string) (task.Task, error) {
				return action.do(ctx, by, id, c.PostForm("commit"))
			})(c)
		})
	}
}

func (s *server) merge(c *gin.Context) error {
	return s.act(func(ctx context.Context, by store.User, id string) (task.Task, error) {
		return s.review.Merge(ctx, by, id, c.PostForm("commit"), c.PostForm("merge_method"))
	})(c)
}

// reviewBox shows where a review stands, and what the visitor can do next.
type reviewBox struct {
	task.Task
	review.Standing
	Visitor visitor
}

// reviewBoxOf puts off its reads until a template needs the box.
func (s *server) reviewBoxOf(c *gin.Context, t task.Task) func() (reviewBox, error) {
	return func() (reviewBox, error) {
		standing, err := s.review.StandingOf(c.Request.Context(), visitorOf(c).User, t)
		return reviewBox{t, standing, visitorOf(c)}, err
	}
}

// CanAct reports whether the visitor has what the buttons need.
func (b reviewBox) CanAct() bool { return b.Visitor.CanWrite() && !b.NeedsSignIn }

// CanApprove reports whether the visitor's approval would count, and is yet to be given.
func (b reviewBox) CanApprove() bool { return b.MayApprove && !b.HasApproved }

// IsDraft reports whether the pull request must be marked ready before a merge.
func (b reviewBox) IsDraft() bool { return b.OnGitHub && !b.Review.Ready }

// SignInAddress leads through GitHub and back to the task.
func (b reviewBox) SignInAddress() string {
	return "/login/github?return=" + url.QueryEscape("/tasks/"+b.ID)
}
