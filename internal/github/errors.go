package github

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	gh "github.com/google/go-github/v62/github"

	"github.com/handoff/handoff/internal/fault"
)

// refusal is an answer from GitHub that is not a success.
type refusal struct {
	status  int
	message string
	header  http.Header
	holder  holder
	// limitedUntil is set when go-github answers by itself, with no headers, for a limit that it knows.
	limitedUntil time.Time
}

func (r *refusal) Error() string { return fmt.Sprintf("GitHub answered %d: %s", r.status, r.message) }

func (r *refusal) says(phrase string) bool {
	return strings.Contains(strings.ToLower(r.message), phrase)
}

// appIsGone recognises the 404 that GitHub gives a JWT of a deleted App.
func (r *refusal) appIsGone() bool { return r.holder == theApp && r.says("integration not found") }

// classify turns an error from go-github into a fault that names the activity. It returns nil for success.
func (c *Client) classify(err error, format string, args ...any) error {
	if _, accepted := errors.AsType[*gh.AcceptedError](err); err == nil || accepted {
		return nil // go-github reports every 202 as an error.
	}
	activity := fmt.Sprintf(format, args...)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		err = failure.Err // An address can hold a secret.
	}
	if _, classified := errors.AsType[*fault.Fault](err); classified {
		return fmt.Errorf("%s: %w", activity, unsent(err))
	}
	r := refusalFrom(err)
	if r == nil {
		return &fault.Fault{
			Kind: fault.Transient,
			Err:  fmt.Errorf("%s: %w", activity, redacted{c.redact(err.Error()), err}),
		}
	}
	r.message = c.redact(r.message)
	if wait, limited := r.limitWait(); limited {
		return fault.Limited(wait, "%s: %w", activity, r)
	}
	if r.status >= http.StatusInternalServerError || r.status == http.StatusRequestTimeout {
		return &fault.Fault{Kind: fault.Transient, Err: fmt.Errorf("%s: %w", activity, r)}
	}
	err = fault.Permanent(r.fix(), "%s: %w", activity, r)
	if (r.status == http.StatusUnauthorized && r.holder.isOurs()) || r.appIsGone() {
		return fault.Widespread(err)
	}
	return err
}

// unsent keeps the fault that stopped a request, but hides its refusal: a 404 for a token is not the request's own.
func unsent(err error) error {
	f := fault.Of(err)
	f.Err = redacted{err.Error(), err}
	return &f
}

// redacted shows other words for an error, and still lets errors.Is see a cancellation.
type redacted struct {
	text  string
	cause error
}

func (r redacted) Error() string { return r.text }

func (r redacted) Is(target error) bool { return errors.Is(r.cause, target) }

// shortLived matches the tokens of installations and people, and JWTs.
var shortLived = regexp.MustCompile(`\b(gh[sur]_|eyJ)[\w.-]{16,}`)

// redact guards against a proxy that echoes the request in its error.
func (c *Client) redact(text string) string {
	secrets := []string{c.machine.token}
	if c.app != nil {
		secrets = append(secrets, c.app.ClientSecret)
	}
	for _, secret := range secrets {
		if secret != "" {
			text = strings.ReplaceAll(text, secret, "[token]")
		}
	}
	return shortLived.ReplaceAllString(text, "[token]")
}

func refusalFrom(err error) *refusal {
	if e, ok := errors.AsType[*gh.RateLimitError](err); ok {
		r := newRefusal(e.Response, e.Message, nil)
		r.limitedUntil = e.Rate.Reset.Time
		return r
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
	return &refusal{
		status:  resp.StatusCode,
		message: strings.TrimSuffix(strings.Join(parts, ": "), "."),
		header:  resp.Header,
		holder:  holderOf(resp),
	}
}

// refused reports whether a classified error is a lasting refusal with one of the statuses.
// A rate limit or a bad credential never is, though it can share their status.
func refused(err error, statuses ...int) bool {
	r, ok := errors.AsType[*refusal](err)
	f := fault.Of(err)
	return ok && f.Kind == fault.Deterministic && !f.Widespread && slices.Contains(statuses, r.status)
}

// IsUnavailable reports whether err means that the token, the GitHub plan or the server's version does not offer what
// was requested.
func IsUnavailable(err error) bool {
	return refused(err, http.StatusForbidden, http.StatusNotFound, http.StatusGone)
}

// invalid reports whether a classified error is a 422 that holds the lower-case phrase.
func invalid(err error, phrase string) bool {
	r, ok := errors.AsType[*refusal](err)
	return ok && r.status == http.StatusUnprocessableEntity && r.says(phrase)
}
