package pages

import (
	"context"
	"net/http"
	"net/url"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/internal/delegate"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/web/internal/httpx"
)

func (h *taskHandlers) sendAnswer(c *gin.Context) error {
	typed := c.PostForm("answer")
	reply := delegate.Reply{
		QuestionID: c.PostForm("question_id"),
		Text:       strings.TrimSpace(c.PostForm("choice") + "\n\n" + typed),
	}
	if decision := c.PostForm("decision"); decision != "" {
		reply.Approve = new(decision == "approve")
	}
	t, err := h.tasks.Answer(c.Request.Context(), httpx.VisitorOf(c).User, c.Param("id"), reply)
	if err == nil {
		httpx.Redirect(c, "/tasks/"+t.ID+"#composer")
		return nil
	}
	p := httpx.ProblemOf(err)
	view := taskView{Message: newForm(c, "message", nil), Refusal: p.Message}
	if p.Status == http.StatusConflict {
		// The question is gone. The text must not pass for an answer to the next one, or be lost.
		view.Message.values = url.Values{"prompt": {typed}}
	} else {
		view.refusedAnswer = typed
	}
	return h.renderTask(c, p.Status, view)
}

func (h *taskHandlers) allowAndResume(c *gin.Context) error {
	return h.actionHandler(func(ctx context.Context, by store.User, id string) (task.Task, error) {
		return h.tasks.AllowAndResume(ctx, by, id, c.PostForm("rule"))
	})(c)
}

func (h *taskHandlers) approvePlan(c *gin.Context) error {
	return h.actionHandler(func(ctx context.Context, by store.User, id string) (task.Task, error) {
		return h.tasks.ApprovePlan(ctx, by, id, postedNumber[int](c, "revision"))
	})(c)
}

func (h *taskHandlers) approvePush(c *gin.Context) error {
	return h.actionHandler(func(ctx context.Context, by store.User, id string) (task.Task, error) {
		return h.tasks.ApprovePush(ctx, by, id, c.PostForm("commit"))
	})(c)
}
