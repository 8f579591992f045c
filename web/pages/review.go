package pages

import (
	"context"
	"net/url"

	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/internal/review"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/web/internal/httpx"
	"github.com/handoff/handoff/web/internal/resource"
)

// reviewHandlers serves the pages on which a person reviews, merges or rewinds a task.
type reviewHandlers struct {
	store     *store.Store
	review    *review.Service
	resources *resource.Service
	html      *Renderer
	taskPage  *taskHandlers
}

func (h *reviewHandlers) route(routes *httpx.Routes) {
	routes.Get("/tasks/:id/files", httpx.TaskReader, h.showFiles)
	routes.Get("/tasks/:id/files/part", httpx.TaskReader, h.showFilesPart)
	routes.Post("/tasks/:id/comments", httpx.TaskWriter, h.saveComment)
	routes.Post("/tasks/:id/send-comments", httpx.TaskWriter, h.sendComments)
	routes.Post("/tasks/:id/merge", httpx.TaskWriter, h.merge)
	routes.Get("/tasks/:id/rewind", httpx.TaskWriter, h.showRewind)
	routes.Post("/tasks/:id/rewind", httpx.TaskWriter, h.confirmRewind)
	routes.Post("/tasks/:id/revert", httpx.TaskWriter, h.revertAttempt)
	routes.Post("/tasks/:id/revert-merged", httpx.TaskWriter, h.taskPage.actionHandler(h.review.RevertMerged))
	h.routeRecordPages(routes)
	for _, action := range h.resources.ReviewActions() {
		routes.Post("/tasks/:id/"+action.Name, httpx.TaskWriter, func(c *gin.Context) error {
			return h.taskPage.runAction(c, func(ctx context.Context, by store.User, id string) (task.Task, error) {
				return action.Do(ctx, by, id, c.PostForm("commit"))
			})
		})
	}
}

func (h *reviewHandlers) merge(c *gin.Context) error {
	return h.taskPage.runAction(c, func(ctx context.Context, by store.User, id string) (task.Task, error) {
		return h.review.Merge(ctx, by, id, c.PostForm("commit"), c.PostForm("merge_method"))
	})
}

// reviewBox shows the state of a review, and what the visitor can do next.
type reviewBox struct {
	task.Task
	review.Rights
	Visitor httpx.Visitor
}

// reviewBoxOf returns a function, so that the database is read only if a template shows the box.
func (h *taskHandlers) reviewBoxOf(c *gin.Context, t task.Task) func() (reviewBox, error) {
	return func() (reviewBox, error) {
		rights, err := h.review.RightsOf(c.Request.Context(), httpx.VisitorOf(c).User, t)
		return reviewBox{t, rights, httpx.VisitorOf(c)}, err
	}
}

// CanAct reports whether the visitor can use the review's buttons: they have write access, and are signed in with
// GitHub if that is needed.
func (b reviewBox) CanAct() bool { return b.Visitor.CanWrite() && !b.NeedsSignIn }

// CanApprove reports whether the visitor's approval would count, and is yet to be given.
func (b reviewBox) CanApprove() bool { return b.MayApprove && !b.HasApproved }

// IsDraft reports whether the pull request must be marked ready before a merge.
func (b reviewBox) IsDraft() bool { return b.OnGitHub && !b.Review.Ready }

// SignInAddress returns the address that signs in with GitHub and then returns to the task.
func (b reviewBox) SignInAddress() string {
	return "/login/github?return=" + url.QueryEscape("/tasks/"+b.ID)
}
