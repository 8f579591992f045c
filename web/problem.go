package web

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"runtime/debug"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/internal/access"
	"github.com/handoff/handoff/internal/delegate"
	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/github"
	"github.com/handoff/handoff/internal/refuse"
	"github.com/handoff/handoff/internal/review"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/untrusted"
)

// problem is an error as a client sees it, in the shape of GitHub's.
type problem struct {
	Status  int          `json:"status,string"`
	Message string       `json:"message"`
	Errors  []fieldError `json:"errors,omitempty"`
}

type fieldError struct {
	Field   string `json:"field"`
	Code    string `json:"code"`
	Message string `json:"message"`
}

func newProblem(status int, message string) *problem {
	return &problem{Status: status, Message: message}
}

func (p *problem) Error() string { return p.Message }

// GetStatus makes a problem a huma.StatusError.
func (p *problem) GetStatus() int { return p.Status }

func (p *problem) blame(field, message string) {
	if field != "" {
		p.Errors = append(p.Errors, fieldError{Field: field, Code: "invalid", Message: message})
	}
}

var statuses = map[error]int{
	store.ErrNotFound:      http.StatusNotFound,
	review.ErrSignIn:       http.StatusForbidden,
	github.ErrBadSignature: http.StatusUnauthorized,
	github.ErrNoSecret:     http.StatusForbidden,
	github.ErrTooLarge:     http.StatusRequestEntityTooLarge,
	github.ErrMalformed:    http.StatusBadRequest,
}

// problemOf maps every error to its status. Handoff's own faults go to the log, not to the client.
func problemOf(err error, about ...any) *problem {
	if known, ok := errors.AsType[*problem](err); ok {
		return known
	}
	if input, ok := errors.AsType[*refuse.InputError](err); ok {
		refusal := newProblem(http.StatusUnprocessableEntity, input.Message)
		refusal.blame(input.Field, input.Message)
		return refusal
	}
	if denied, ok := errors.AsType[*access.DeniedError](err); ok {
		return newProblem(http.StatusForbidden, denied.Message)
	}
	if conflict, ok := errors.AsType[*refuse.ConflictError](err); ok {
		return newProblem(http.StatusConflict, conflict.Message)
	}
	if errors.Is(err, task.ErrStale) { // Its own text is for the log.
		return newProblem(http.StatusConflict, "This task has just changed. Look at it again, then try again.")
	}
	if tooLarge, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return newProblem(http.StatusRequestEntityTooLarge, fmt.Sprintf(
			"The request is larger than %d MB, so nothing was saved. A prompt can have up to %d characters.",
			tooLarge.Limit>>20, delegate.MaxPromptLength))
	}
	for cause, status := range statuses {
		if errors.Is(err, cause) {
			return newProblem(status, untrusted.Sentence(err.Error()))
		}
	}
	if !errors.Is(err, context.Canceled) {
		slog.Error("a request failed", append(about, "error", err)...)
	}
	if fault.DiskFull(err) {
		return newProblem(http.StatusInsufficientStorage,
			"The server's disk is full, so nothing was saved. Try again once there is room.")
	}
	return newProblem(http.StatusInternalServerError,
		"Handoff could not finish this request. The server's log has the cause.")
}

// handler is a page or a middleware. An error ends the request.
type handler func(*gin.Context) error

func (s *server) handle(h handler) gin.HandlerFunc {
	return func(c *gin.Context) {
		if err := h(c); err != nil {
			s.fail(c, err)
		}
	}
}

func (s *server) refuse(status int, message string) gin.HandlerFunc {
	return func(c *gin.Context) { s.fail(c, newProblem(status, message)) }
}

func (s *server) recovered(c *gin.Context, cause any) {
	s.fail(c, fmt.Errorf("panic: %v\n%s", cause, debug.Stack()))
}

func (s *server) fail(c *gin.Context, err error) {
	c.Abort()
	p := problemOf(err, aboutRequest(c)...)
	if c.Writer.Written() {
		return
	}
	c.Header("Content-Type", "") // A stream may fail before its first event.
	switch path := c.Request.URL.Path; {
	case isAPI(c) || strings.HasPrefix(path, "/webhooks/"):
		c.JSON(p.Status, p)
	case p.Status == http.StatusTooManyRequests, p.Status == http.StatusRequestURITooLong: // A page would cost a query.
		c.String(p.Status, p.Message)
	case s.page(c, p.Status, "error", http.StatusText(p.Status), p) != nil:
		c.String(p.Status, p.Message)
	}
}

func isAPI(c *gin.Context) bool {
	return strings.HasPrefix(c.Request.URL.Path, "/api/") || c.Request.URL.Path == metricsPath
}

// aboutRequest is what the log says of a request that failed.
func aboutRequest(c *gin.Context) []any {
	if strings.Contains(c.FullPath(), "/tasks/:id") {
		return []any{"route", routeOf(c), "task", untrusted.Clip(c.Param("id"), 60)}
	}
	return []any{"route", routeOf(c)}
}
