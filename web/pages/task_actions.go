package pages

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/internal/delegate"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/web/internal/httpx"
	"github.com/handoff/handoff/web/internal/resource"
)

// runAction runs a verb on the task in the path. It redirects to the task's page, or shows it with the refusal.
func (h *taskHandlers) runAction(c *gin.Context, verb delegate.Verb) error {
	return h.runActionAt(c, "", verb)
}

// runActionAt is runAction with a place on the page to go to, such as "#composer".
func (h *taskHandlers) runActionAt(c *gin.Context, anchor string, verb delegate.Verb) error {
	t, err := verb(c.Request.Context(), httpx.VisitorOf(c).User, c.Param("id"))
	if err != nil {
		p := httpx.ProblemOf(err)
		return h.renderTask(c, p.Status, taskView{Message: newForm(c, "message", nil), Refusal: p.Message})
	}
	httpx.Redirect(c, "/tasks/"+t.ID+anchor)
	return nil
}

// actionHandler returns a handler that calls runAction with the verb.
func (h *taskHandlers) actionHandler(verb delegate.Verb) httpx.Handler {
	return func(c *gin.Context) error { return h.runAction(c, verb) }
}

// buttonHandler is an actionHandler that takes a second press, or a colleague's earlier one, for a success.
func (h *taskHandlers) buttonHandler(action resource.TaskAction) httpx.Handler {
	return h.actionHandler(func(ctx context.Context, by store.User, id string) (task.Task, error) {
		t, err := action.Do(ctx, by, id)
		if errors.Is(err, task.ErrStale) && action.IsDone(t) {
			return t, nil
		}
		return t, err
	})
}

func (h *taskHandlers) sendMessage(c *gin.Context) error {
	t, err := h.tasks.SendMessageSeeing(c.Request.Context(), httpx.VisitorOf(c).User, c.Param("id"),
		postedIfSent(c, "seen_question"), c.PostForm("prompt"), httpx.UploadsOf(c)...)
	if err != nil {
		refused := newForm(c, "message", nil)
		refused.refuse(c, err)
		return h.renderTask(c, refused.status(), taskView{Message: refused})
	}
	httpx.Redirect(c, "/tasks/"+t.ID+"#composer")
	return nil
}

func (h *taskHandlers) sendAnswer(c *gin.Context) error {
	typed := c.PostForm("answer")
	reply := delegate.Reply{
		QuestionID:  c.PostForm("question_id"),
		Text:        strings.TrimSpace(c.PostForm("choice") + "\n\n" + typed),
		Attachments: httpx.UploadsOf(c),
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
		// The question is no longer open. Move the text to the message box, so that it is neither lost nor taken as the
		// answer to a later question.
		view.Message.values = url.Values{"prompt": {typed}}
	} else {
		view.refusedAnswer = typed
	}
	return h.renderTask(c, p.Status, view)
}

func (h *taskHandlers) deleteTask(c *gin.Context) error {
	if err := h.tasks.Delete(c.Request.Context(), c.Param("id")); err != nil {
		return err
	}
	httpx.Redirect(c, "/")
	return nil
}

func (h *taskHandlers) allowAndResume(c *gin.Context) error {
	return h.runAction(c, func(ctx context.Context, by store.User, id string) (task.Task, error) {
		return h.tasks.AllowAndResume(ctx, by, id, c.PostForm("rule"), c.PostForm("private") != "")
	})
}

func (h *taskHandlers) approvePlan(c *gin.Context) error {
	return h.runAction(c, func(ctx context.Context, by store.User, id string) (task.Task, error) {
		return h.tasks.ApprovePlan(ctx, by, id, postedNumber[int](c, "revision"))
	})
}

// editPlan saves a person's version of the plan, and approves it too if they asked for that.
func (h *taskHandlers) editPlan(c *gin.Context) error {
	ctx := c.Request.Context()
	by := httpx.VisitorOf(c).User
	t, err := h.tasks.EditPlan(ctx, by, c.Param("id"), postedNumber[int](c, "revision"), c.PostForm("text"))
	if err == nil && c.PostForm("approve") != "" {
		t, err = h.tasks.ApprovePlan(ctx, by, t.ID, t.Plan.Revision)
	}
	if err != nil {
		// The plan that was edited may be gone, so the text goes to the message box.
		p := httpx.ProblemOf(err)
		message := newForm(c, "message", url.Values{"prompt": {c.PostForm("text")}})
		return h.renderTask(c, p.Status, taskView{Message: message, Refusal: p.Message})
	}
	httpx.Redirect(c, "/tasks/"+t.ID)
	return nil
}

func (h *taskHandlers) withdrawMessage(c *gin.Context) error {
	return h.runActionAt(c, "#composer", func(ctx context.Context, by store.User, id string) (task.Task, error) {
		return h.tasks.WithdrawMessage(ctx, by, id, c.PostForm("message_id"))
	})
}

func (h *taskHandlers) approvePush(c *gin.Context) error {
	return h.runAction(c, func(ctx context.Context, by store.User, id string) (task.Task, error) {
		return h.tasks.ApprovePush(ctx, by, id, c.PostForm("commit"))
	})
}
