package github

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	gh "github.com/google/go-github/v62/github"

	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/lazyregexp"
)

// apiError is an error response from GitHub.
type apiError struct {
	status  int
	message string
	header  http.Header
	holder  accountKind
	// limitedUntil is set when go-github refuses a request itself, because it knows that the rate limit is used up.
	// There are no headers to read in that case.
	limitedUntil time.Time
}

func (r *apiError) Error() string { return fmt.Sprintf("GitHub answered %d: %s", r.status, r.message) }

// says reports whether GitHub's message contains a lower-case phrase.
func (r *apiError) says(phrase string) bool {
	return strings.Contains(strings.ToLower(r.message), phrase)
}

// appIsGone recognises the 404 with which GitHub responds to the JWT of a deleted App.
func (r *apiError) appIsGone() bool { return r.holder == appAccount && r.says("integration not found") }

// blocksOurAddress recognises the 403 of an organization's IP allow list.
func (r *apiError) blocksOurAddress() bool { return r.says("ip allow list") }

// isPermanent reports whether a classified error is one that a retry will not cure.
func isPermanent(err error) bool { return err != nil && fault.Of(err).Kind == fault.Deterministic }

// classify turns an error from go-github into a fault that names the activity. It returns nil for success.
func (c *Client) classify(err error, format string, args ...any) error {
	_, accepted := errors.AsType[*gh.AcceptedError](err)
	if err == nil || accepted {
		return nil // go-github reports every 202 as an error.
	}
	activity := fmt.Sprintf(format, args...)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		err = failure.Err // Leave out the URL, which may contain a secret.
	}
	if _, classified := errors.AsType[*fault.Fault](err); classified {
		return fmt.Errorf("%s: %w", activity, unsent(err))
	}
	r := apiErrorFrom(err)
	if r == nil {
		return fault.Outage(fault.GitHub, fmt.Errorf("%s: %w", activity, redacted{c.redact(err.Error()), err}))
	}
	r.message = c.redact(r.message)
	if wait, limited := r.limitWait(); limited {
		return fault.Limited(wait, "%s: %w", activity, r)
	}
	if r.status >= http.StatusInternalServerError || r.status == http.StatusRequestTimeout {
		return fault.Outage(fault.GitHub, fmt.Errorf("%s: %w", activity, r))
	}
	err = fault.Permanent(r.fix(), "%s: %w", activity, r)
	if (r.status == http.StatusUnauthorized && r.holder.isOurs()) || r.appIsGone() || r.blocksOurAddress() {
		return fault.Widespread(err)
	}
	return err
}

// unsent wraps a fault that kept a request from being sent, such as a failure to get a token. It keeps the fault's kind
// but hides its apiError, so that callers do not take a 404 for the token as a 404 for their own request.
func unsent(err error) error {
	f := fault.Of(err)
	f.Err = redacted{err.Error(), err}
	return &f
}

// redacted replaces an error's text. errors.Is still sees the cause, such as a cancellation, but errors.As does not.
type redacted struct {
	text  string
	cause error
}

func (r redacted) Error() string { return r.text }

func (r redacted) Is(target error) bool { return errors.Is(r.cause, target) }

// shortLived matches the tokens of installations and people, and JWTs.
var shortLived = lazyregexp.New(`\b(gh[sur]_|eyJ)[\w.-]{16,}`)

// redact removes tokens from text, in case a proxy echoed the request in its error.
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

// apiErrorFrom converts go-github's error types. It returns nil if err is not a response from GitHub.
func apiErrorFrom(err error) *apiError {
	if e, ok := errors.AsType[*gh.RateLimitError](err); ok {
		r := newAPIError(e.Response, e.Message, nil)
		r.limitedUntil = e.Rate.Reset.Time
		return r
	}
	if e, ok := errors.AsType[*gh.AbuseRateLimitError](err); ok {
		return newAPIError(e.Response, e.Message, nil)
	}
	if e, ok := errors.AsType[*gh.TwoFactorAuthError](err); ok {
		return newAPIError(e.Response, e.Message, nil)
	}
	if e, ok := errors.AsType[*gh.ErrorResponse](err); ok {
		return newAPIError(e.Response, e.Message, e.Errors)
	}
	return nil
}

func newAPIError(resp *http.Response, message string, details []gh.Error) *apiError {
	parts := []string{cmp.Or(message, http.StatusText(resp.StatusCode))}
	for _, d := range details {
		parts = append(parts, cmp.Or(d.Message, d.Field+" is "+d.Code))
	}
	return &apiError{
		status:  resp.StatusCode,
		message: strings.TrimSuffix(strings.Join(parts, ": "), "."),
		header:  resp.Header,
		holder:  holderOf(resp),
	}
}

// refused reports whether a classified error is a permanent refusal with one of the statuses. It is false for a rate
// limit or a bad credential, even though those can have the same status.
func refused(err error, statuses ...int) bool {
	r, ok := errors.AsType[*apiError](err)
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
	r, ok := errors.AsType[*apiError](err)
	return ok && r.status == http.StatusUnprocessableEntity && r.says(phrase)
}
