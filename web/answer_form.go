package web

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/internal/delegate"
)

func (s *server) sendAnswer(c *gin.Context) error {
	typed := c.PostForm("answer")
	reply := delegate.Reply{
		QuestionID: c.PostForm("question_id"),
		Text:       strings.TrimSpace(c.PostForm("choice") + "\n\n" + typed),
	}
	if decision := c.PostForm("decision"); decision != "" {
		reply.Approve = new(decision == "approve")
	}
	t, err := s.tasks.Answer(c.Request.Context(), visitorOf(c).User, c.Param("id"), reply)
	if err == nil {
		redirect(c, "/tasks/"+t.ID+"#composer")
		return nil
	}
	p := problemOf(err)
	view := taskView{Message: newForm(c, "message", nil), Refusal: p.Message}
	if p.Status == http.StatusConflict {
		// The question is gone. The text must not pass for an answer to the next one, or be lost.
		view.Message.values = url.Values{"prompt": {typed}}
	} else {
		view.refusedAnswer = typed
	}
	return s.renderTask(c, p.Status, view)
}
