package httpx

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"

	"github.com/handoff/handoff/internal/access"
	"github.com/handoff/handoff/internal/attachment"
	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/github"
	"github.com/handoff/handoff/internal/refuse"
	"github.com/handoff/handoff/internal/review"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/untrusted"
)

// Problem is an error as a client sees it. Its JSON has the same shape as GitHub's errors.
type Problem struct {
	Status  int          `json:"status,string"`
	Message string       `json:"message"`
	Errors  []fieldError `json:"errors,omitempty"`
}

type fieldError struct {
	Field   string `json:"field"`
	Code    string `json:"code"`
	Message string `json:"message"`
}

// NewProblem returns a Problem that names no field.
func NewProblem(status int, message string) *Problem {
	return &Problem{Status: status, Message: message}
}

func (p *Problem) Error() string { return p.Message }

// GetStatus makes a problem a huma.StatusError.
func (p *Problem) GetStatus() int { return p.Status }

// AddFieldError says which field of the request was refused. It does nothing if field is empty.
func (p *Problem) AddFieldError(field, message string) {
	if field != "" {
		p.Errors = append(p.Errors, fieldError{Field: field, Code: "invalid", Message: message})
	}
}

// statuses has the errors whose own text is safe to show, with the HTTP status of each.
var statuses = map[error]int{
	store.ErrNotFound:             http.StatusNotFound,
	store.ErrHeld:                 http.StatusUnauthorized,
	access.ErrLapsed:              http.StatusUnauthorized,
	access.ErrProviderUnreachable: http.StatusServiceUnavailable,
	review.ErrSignIn:              http.StatusForbidden,
	github.ErrBadSignature:        http.StatusUnauthorized,
	github.ErrNoSecret:            http.StatusForbidden,
	github.ErrTooLarge:            http.StatusRequestEntityTooLarge,
	github.ErrMalformed:           http.StatusBadRequest,
}

// ProblemOf maps an error to its HTTP status and message. An unexpected error is logged with the given attributes, and
// the client gets only a general message.
func ProblemOf(err error, attributes ...any) *Problem {
	if known, ok := errors.AsType[*Problem](err); ok {
		return known
	}
	if input, ok := errors.AsType[*refuse.InputError](err); ok {
		refusal := NewProblem(http.StatusUnprocessableEntity, input.Message)
		refusal.AddFieldError(input.Field, input.Message)
		return refusal
	}
	if denied, ok := errors.AsType[*access.DeniedError](err); ok {
		return NewProblem(http.StatusForbidden, denied.Message)
	}
	if errors.Is(err, access.ErrUnreachable) {
		return NewProblem(http.StatusServiceUnavailable, untrusted.Sentence(access.ErrUnreachable.Error()))
	}
	if conflict, ok := errors.AsType[*refuse.ConflictError](err); ok {
		return NewProblem(http.StatusConflict, conflict.Message)
	}
	if errors.Is(err, task.ErrStale) { // The error's own text is written for the log.
		return NewProblem(http.StatusConflict, "This task has just changed. Look at it again, then try again.")
	}
	if tooLarge, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return NewProblem(http.StatusRequestEntityTooLarge, fmt.Sprintf(
			"The request is larger than %d MB, so nothing was saved. A message can have %d attachments of %d MB.",
			tooLarge.Limit>>20, attachment.MaxFiles, attachment.MaxBytes>>20,
		))
	}
	for cause, status := range statuses {
		if errors.Is(err, cause) {
			return NewProblem(status, untrusted.Sentence(err.Error()))
		}
	}
	if !errors.Is(err, context.Canceled) {
		slog.Error("a request failed", append(attributes, "error", err)...)
	}
	if fault.DiskFull(err) {
		return NewProblem(http.StatusInsufficientStorage,
			"The server's disk is full, so nothing was saved. Try again once space has been freed.")
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return NewProblem(http.StatusServiceUnavailable,
			"This took too long, so Handoff gave up. See whether it took effect, then try again.")
	}
	return NewProblem(http.StatusInternalServerError,
		"Handoff could not finish this request. Try again, and if it still fails, tell an admin. "+
			"The server's log has the cause.")
}
