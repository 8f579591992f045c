package github

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	gh "github.com/google/go-github/v62/github"

	"github.com/handoff/handoff/internal/fault"
)

const (
	fixToken = "Give Handoff a valid token for its machine user; this one is missing, expired or revoked."
	// defaultLimitWait is what GitHub asks for when a rate limit names no time.
	defaultLimitWait = time.Minute
)

// refusal is an answer from GitHub that is not a success.
type refusal struct {
	status  int
	message string
	header  http.Header
}

func (r *refusal) Error() string { return fmt.Sprintf("GitHub answered %d: %s", r.status, r.message) }

func (r *refusal) says(phrase string) bool {
	return strings.Contains(strings.ToLower(r.message), phrase)
}

// classify turns an error from go-github into a fault that names the activity. It returns nil for success.
func (c *Client) classify(err error, format string, args ...any) error {
	if _, accepted := errors.AsType[*gh.AcceptedError](err); err == nil || accepted {
		return nil // go-github reports every 202 as an error.
	}
	activity := fmt.Sprintf(format, args...)
	r := refusalFrom(err)
	if r == nil {
		return &fault.Fault{Kind: fault.Transient, Err: fmt.Errorf("%s: %w", activity, redacted{c.redact(err.Error()), err})}
	}
	r.message = c.redact(r.message)
	if wait, limited := limitWait(err, r); limited {
		return fault.Limited(wait, "%s: %w", activity, r)
	}
	if r.status >= http.StatusInternalServerError || r.status == http.StatusRequestTimeout {
		return &fault.Fault{Kind: fault.Transient, Err: fmt.Errorf("%s: %w", activity, r)}
	}
	return fault.Permanent(fixFor(r), "%s: %w", activity, r)
}

// redacted shows other words for an error, and still lets errors.Is see a cancellation.
type redacted struct {
	text  string
	cause error
}

func (r redacted) Error() string { return r.text }

func (r redacted) Is(target error) bool { return errors.Is(r.cause, target) }

// redact guards against a proxy that echoes the request in its error.
func (c *Client) redact(text string) string {
	if c.token == "" {
		return text
	}
	return strings.ReplaceAll(text, c.token, "[token]")
}

func refusalFrom(err error) *refusal {
	if e, ok := errors.AsType[*gh.RateLimitError](err); ok {
		return newRefusal(e.Response, e.Message, nil)
	}
	if e, ok := errors.AsType[*gh.AbuseRateLimitError](err); ok {
		return newRefusal(e.Response, e.Message, nil)
	}
	if e, ok := errors.AsType[*gh.TwoFactorAuthError](err); ok {
		return newRefusal(e.Response, e.Message, nil)
	}
	if e, ok := errors.AsType[*gh.ErrorResponse](err); ok {
		return newRefusal(e.Response, e.Message, e.Errors)
	}
	return nil
}

func newRefusal(resp *http.Response, message string, details []gh.Error) *refusal {
	parts := []string{cmp.Or(message, http.StatusText(resp.StatusCode))}
	for _, d := range details {
		parts = append(parts, cmp.Or(d.Message, d.Field+" is "+d.Code))
	}
	return &refusal{status: resp.StatusCode, message: strings.TrimSuffix(strings.Join(parts, ": "), "."), header: resp.Header}
}

// limitWait reads the headers itself, because go-github sees no rate limit in a 429.
func limitWait(err error, r *refusal) (wait time.Duration, limited bool) {
	if r.status != http.StatusForbidden && r.status != http.StatusTooManyRequests {
		return 0, false
	}
	if seconds, err := strconv.Atoi(r.header.Get("Retry-After")); err == nil {
		return max(time.Duration(seconds)*time.Second, time.Second), true
	}
	reset, resetErr := strconv.ParseInt(r.header.Get("X-RateLimit-Reset"), 10, 64)
	if resetErr == nil && r.header.Get("X-RateLimit-Remaining") == "0" {
		return waitUntil(time.Unix(reset, 0)), true
	}
	// While a known limit lasts, go-github answers by itself, with no headers.
	if e, ok := errors.AsType[*gh.RateLimitError](err); ok && !e.Rate.Reset.IsZero() {
		return waitUntil(e.Rate.Reset.Time), true
	}
	if e, ok := errors.AsType[*gh.AbuseRateLimitError](err); ok && e.RetryAfter != nil {
		return max(*e.RetryAfter, time.Second), true
	}
	return defaultLimitWait, r.status == http.StatusTooManyRequests || r.says("rate limit") || r.says("abuse detection")
}

func waitUntil(t time.Time) time.Duration { return max(time.Until(t), 0) + time.Second }

func fixFor(r *refusal) string {
	needed := r.header.Get("X-Accepted-GitHub-Permissions")
	switch {
	case r.status == http.StatusUnauthorized:
		return fixToken
	case r.says("saml"):
		return "Authorize the machine user's token for the organization's single sign-on."
	case r.says("archived"):
		return "Unarchive the repository, or choose another."
	case r.status == http.StatusForbidden && needed != "":
		return "Give the machine user's token this permission on the repository: " + needed + "."
	case r.status == http.StatusForbidden:
		return "Give the machine user write access to the repository, and its token the permission for this."
	case r.status == http.StatusNotFound:
		return "Check that it exists, and that the machine user and its token have access to the repository."
	case r.status == http.StatusGone && r.says("disabled"):
		return "Turn on Issues in the repository's settings."
	case r.status == http.StatusGone:
		return "It was deleted or has expired on GitHub."
	case r.says("no commits between"):
		return "The branch holds nothing that its base lacks; ask for a change first."
	case r.says("base is invalid"):
		return "The base branch is not on GitHub; restore it, or start again from another."
	case r.says("head is invalid"):
		return "The task's branch is not on GitHub; restore it, or start the task again."
	}
	return "GitHub will refuse this again until what it names is corrected."
}

// refused reports whether a classified error is a lasting refusal with one of the statuses.
// A rate limit never is, though it can share their status.
func refused(err error, statuses ...int) bool {
	r, ok := errors.AsType[*refusal](err)
	return ok && fault.Of(err).Kind == fault.Deterministic && slices.Contains(statuses, r.status)
}

// unavailable reports whether this token, plan or server lacks what was asked for.
func unavailable(err error) bool {
	return refused(err, http.StatusForbidden, http.StatusNotFound, http.StatusGone)
}

// invalid reports whether a classified error is a 422 that holds the lower-case phrase.
func invalid(err error, phrase string) bool {
	r, ok := errors.AsType[*refusal](err)
	return ok && r.status == http.StatusUnprocessableEntity && r.says(phrase)
}
