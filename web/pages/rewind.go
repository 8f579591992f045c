package pages

import (
	"context"
	"fmt"
	"net/http"

	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/internal/review"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/workspace/rewind"
	"github.com/handoff/handoff/web/internal/httpx"
)

// rewindTarget is the turn to rewind to or, with Undo, a request to undo the last rewind.
type rewindTarget struct {
	Turn int
	Undo bool
}

func rewindTargetIn(value func(string) string) (rewindTarget, error) {
	turn, err := httpx.WholeNumber("turn", value("turn"))
	return rewindTarget{Turn: int(turn), Undo: value("undo") != ""}, err
}

// Title is the page's heading, and the label of its confirm button.
func (target rewindTarget) Title() string {
	if target.Undo {
		return "Undo the rewind"
	}
	return fmt.Sprintf("Rewind to before turn %d", target.Turn)
}

func (h *reviewHandlers) rewindTo(
	c *gin.Context, target rewindTarget, request review.RewindRequest,
) (review.RewindResult, error) {
	ctx := c.Request.Context()
	by := httpx.VisitorOf(c).User
	id := c.Param("id")
	request.BeforeTurn = target.Turn
	if target.Undo {
		return h.review.UndoRewind(ctx, by, id, request)
	}
	return h.review.Rewind(ctx, by, id, request)
}

type rewindView struct {
	rewindTarget
	State   taskState
	Preview review.RewindResult
	Diff    diffPage
	Refusal string
}

// Why says why a file is left as it is.
func (rewindView) Why(skip rewind.Skip) string {
	return map[string]string{
		rewind.UserModified: "changed since, by a person or a merge",
		rewind.TooLarge:     fmt.Sprintf("over %d MB", rewind.MaxFileBytes>>20),
		rewind.TooManyFiles: fmt.Sprintf("its turn changed more than %d files", rewind.MaxFiles),
		rewind.OnlyCopy:     "it may be the only copy of a file that cannot be put back",
	}[skip.Reason]
}

func (h *reviewHandlers) showRewind(c *gin.Context) error {
	target, err := rewindTargetIn(c.Query)
	if err != nil {
		return err
	}
	return h.renderRewind(c, target, nil)
}

func (h *reviewHandlers) renderRewind(c *gin.Context, target rewindTarget, refusal error) error {
	t, err := h.store.Task(c.Request.Context(), c.Param("id"))
	if err != nil {
		return err
	}
	view := rewindView{rewindTarget: target, State: h.taskPage.stateOf(c, t)}
	status := http.StatusOK
	view.Preview, err = h.rewindTo(c, target, review.RewindRequest{DryRun: true})
	if err != nil {
		refusal = err
	}
	if refusal != nil {
		p := httpx.ProblemOf(refusal)
		view.Refusal = p.Message
		status = p.Status
	}
	// A preview is not stored, so its diff gets no task ID and offers no links to load more.
	preview := store.Diff{Patch: view.Preview.Patch, Truncated: view.Preview.Truncated}
	view.Diff = pageOf("", preview, diffQuery{}, diffOptions{})
	return h.html.Page(c, status, "rewind", target.Title(), view)
}

func (h *reviewHandlers) confirmRewind(c *gin.Context) error {
	target, err := rewindTargetIn(c.PostForm)
	if err != nil {
		return err
	}
	request := review.RewindRequest{ConversationOnly: c.PostForm("only") != "", Head: c.PostForm("head")}
	if _, err := h.rewindTo(c, target, request); err != nil {
		return h.renderRewind(c, target, err)
	}
	httpx.Redirect(c, "/tasks/"+c.Param("id"))
	return nil
}

func (h *reviewHandlers) revertAttempt(c *gin.Context) error {
	return h.taskPage.runAction(c, func(ctx context.Context, by store.User, id string) (task.Task, error) {
		_, err := h.review.RevertAttempt(ctx, by, id, c.PostForm("commit"))
		return task.Task{ID: id}, err
	})
}
