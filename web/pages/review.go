package pages

import (
	"context"
	"net/url"
	"slices"

	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/internal/refuse"
	"github.com/handoff/handoff/internal/review"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/web/internal/httpx"
	"github.com/handoff/handoff/web/internal/resource"
	"github.com/handoff/handoff/web/stream"
)

// reviewHandlers serves the pages on which a person reviews, merges or rewinds a task.
type reviewHandlers struct {
	store     *store.Store
	review    *review.Service
	resources *resource.Service
	html      *Renderer
	taskPage  *taskHandlers
	cookies   *httpx.Cookies
	streams   *stream.Server
}

func (h *reviewHandlers) route(routes *httpx.Routes) {
	routes.Get("/tasks/:id/files", httpx.TaskReader, h.showFiles)
	routes.Get("/tasks/:id/files/live", httpx.TaskReader, h.streamFiles)
	routes.Get("/tasks/:id/files/part", httpx.TaskReader, h.showFilesPart)
	routes.Get("/tasks/:id/files/layout/:layout", httpx.TaskReader, h.chooseLayout)
	routes.Get("/tasks/:id/commits", httpx.TaskReader, h.showCommits)
	routes.Post("/tasks/:id/threads/:thread", httpx.TaskWriter, refusingInPlainText(h.changeThread))
	routes.Post("/tasks/:id/comments", httpx.TaskWriter, refusingInPlainText(h.saveComment))
	routes.PostWithUploads("/tasks/:id/send-comments", httpx.TaskWriter, h.sendComments(h.review.SendComments))
	routes.PostWithUploads("/tasks/:id/request-changes", httpx.TaskWriter, h.sendComments(h.review.RequestChanges))
	routes.Post("/tasks/:id/dismiss-request", httpx.TaskAdmin, h.dismissRequest)
	routes.Post("/tasks/:id/withdraw-approval", httpx.TaskWriter, h.taskPage.actionHandler(h.review.WithdrawApproval))
	routes.Post("/tasks/:id/merge", httpx.TaskWriter, h.merge)
	routes.Get("/tasks/:id/rewind", httpx.TaskWriter, h.showRewind)
	routes.Post("/tasks/:id/rewind", httpx.TaskWriter, h.confirmRewind)
	routes.Post("/tasks/:id/revert", httpx.TaskWriter, h.revertAttempt)
	routes.Post("/tasks/:id/revert-merged", httpx.TaskWriter, h.taskPage.actionHandler(h.review.RevertMerged))
	h.routeFileActions(routes)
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
		// The button has asked about the comments that its page knew of.
		drafts, err := h.store.DraftComments(ctx, id, by.ID)
		if err != nil {
			return task.Task{}, err
		}
		if len(drafts) > postedNumber[int](c, "seen_drafts") {
			return task.Task{}, refuse.Conflict("Nothing was merged, because you have %s that you have not sent. "+
				"Send your review from the changed files, or merge again to go on without it.",
				task.Count(len(drafts), "line comment"))
		}
		return h.review.Merge(ctx, by, id, c.PostForm("commit"), c.PostForm("merge_method"))
	})
}

func (h *reviewHandlers) dismissRequest(c *gin.Context) error {
	return h.taskPage.runAction(c, func(ctx context.Context, by store.User, id string) (task.Task, error) {
		return h.review.DismissChangeRequest(ctx, by, id, postedNumber[int64](c, "user_id"), c.PostForm("reason"))
	})
}

// sendComments returns the handler of a verb that sends the visitor's draft comments after a note.
func (h *reviewHandlers) sendComments(send review.Sender) httpx.Handler {
	return func(c *gin.Context) error {
		note := review.Note{Text: c.PostForm("prompt"), Uploads: httpx.UploadsOf(c), Commit: c.PostForm("commit")}
		t, err := send(c.Request.Context(), httpx.VisitorOf(c).User, c.Param("id"), note)
		if err != nil {
			return h.renderFiles(c, err)
		}
		httpx.Redirect(c, "/tasks/"+t.ID+"#composer")
		return nil
	}
}

// reviewBox shows the state of a review, and what the visitor can do next.
type reviewBox struct {
	review.Standing
	review.Rights
	Visitor httpx.Visitor
	// Unsent counts the visitor's draft comments.
	Unsent int
}

// reviewBoxOf returns a function, so that the database is read only if a template shows the box.
func (h *taskHandlers) reviewBoxOf(c *gin.Context, t task.Task) func() (reviewBox, error) {
	return func() (reviewBox, error) {
		standing, err := h.review.StandingOf(c.Request.Context(), t)
		if err != nil {
			return reviewBox{}, err
		}
		rights, err := h.review.RightsOf(c.Request.Context(), httpx.VisitorOf(c).User, t)
		if err != nil {
			return reviewBox{}, err
		}
		drafts, err := h.store.DraftComments(c.Request.Context(), t.ID, httpx.VisitorOf(c).ID)
		return reviewBox{standing, rights, httpx.VisitorOf(c), len(drafts)}, err
	}
}

// CanAct reports whether the visitor can use the review's buttons: they have write access, and are signed in with
// GitHub if that is needed.
func (b reviewBox) CanAct() bool { return b.Visitor.CanWrite() && !b.NeedsSignIn }

// CanApprove reports whether the visitor's approval would count, and is yet to be given.
func (b reviewBox) CanApprove() bool { return b.MayApprove && !b.HasApproved }

// WhyVoid says why an approval does not count.
func (b reviewBox) WhyVoid(approval task.Approval) string {
	switch {
	case !b.Covers(approval):
		return "there is a newer commit"
	case approval.By.IsBuiltInAdmin() && !b.RequestedBy(approval.By):
		return "the built-in admin could be anyone"
	case b.RequesterIsUnknown():
		return "it takes a second approval"
	case b.SharesRequest():
		return "they asked for this work, so it takes a second approval"
	}
	return "they asked for this work"
}

// IsDraft reports whether the pull request must be marked ready before a merge.
func (b reviewBox) IsDraft() bool { return b.OnGitHub && !b.Review.Ready }

// Allows reports whether to offer a merge method. All are offered until the base's rules have been read.
func (b reviewBox) Allows(method string) bool {
	rules := b.MergeRules()
	return rules.Commit == "" || slices.Contains(rules.Methods, method)
}

// SignInAddress returns the address that signs in with GitHub and then returns to the task.
func (b reviewBox) SignInAddress() string {
	return "/login/github?return=" + url.QueryEscape("/tasks/"+b.ID)
}
