package model

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"

	"github.com/handoff/handoff/internal/fault"
)

const maxDetailRunes = 400

// The errors that callers treat in ways of their own.
var (
	ErrContextFull = errors.New("the conversation no longer fits the model's context window")
	ErrRefused     = errors.New("the model's provider declined to answer on grounds of its content policy")
	// ErrFailing means that the provider answered, but with an error of its own, such as an overload.
	ErrFailing = errors.New("the model's provider is failing")
)

// Phrases, in lower case, by which providers' errors are told apart.
var (
	noQuotaPhrases  = []string{"insufficient_quota", "credit balance", "api usage limits", "spend limit"}
	refusalPhrases  = []string{"bio_policy", "cyber_policy", "policy_violation", "content_filter", "our usage policy"}
	overflowPhrases = []string{
		"context_length_exceeded", "context length", "context window", "context size", "context limit",
		"prompt is too long", "input is too long", "input token count", "maximum prompt length",
		"reduce the length of the messages", "exceeded model token limit",
	}
)

// refusal is a reply that the provider's content policy ended. Its value is the provider's reason, if it gave one.
type refusal string

func (r refusal) Error() string { return ErrRefused.Error() }

func refused(detail string) error {
	const fix = "Reword the task, choose another model, or give this model a fallback in Settings."
	if detail == "" {
		return fault.Permanent(fix, "%w", ErrRefused)
	}
	return fault.Permanent(fix, "%w (%s)", ErrRefused, detail)
}

// unfinished returns the error for a reply that ended for a reason that is not known to be a good one.
func unfinished(reason string) error {
	if reason == "" {
		return errCut
	}
	return fmt.Errorf("%w (%.80q)", errCut, reason)
}

// classify turns an exchange's error into a fault. An error that it does not mark as a fault counts as transient.
func (e *endpoint) classify(err error) error {
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fault.Permanent("Check the base URL, or add the server's certificate authority to this machine.", "%w",
			err)
	}
	if reason, ok := errors.AsType[refusal](err); ok {
		return refused(e.oneLine(string(reason)))
	}
	r, ok := errors.AsType[*rejection](err)
	if !ok && lostConnection(err) {
		return fault.Outage(fault.ModelProvider, err)
	}
	if !ok {
		return err
	}
	detail := e.describe(r)
	switch {
	case r.mentions(refusalPhrases...):
		return refused(e.oneLine(r.message))
	// The request alone is larger than the account's rate limit, so waiting cannot help.
	case r.mentions("request too large") && r.mentions("tokens per min"):
		return fault.Permanent("Raise the account's rate limit, or set the model's context window below it.",
			"%w (%s)", ErrContextFull, detail)
	case r.status >= http.StatusInternalServerError,
		r.status == http.StatusRequestTimeout,
		r.status == http.StatusConflict:
		outage := fault.Outage(fault.ModelProvider, fmt.Errorf("%w (%s)", ErrFailing, detail))
		if r.header.Get("Retry-After") != "" {
			outage.RetryAfter = r.retryAfter()
		}
		return outage
	case r.status == http.StatusPaymentRequired, r.mentions(noQuotaPhrases...):
		return fault.Widespread(fault.Permanent("Add credit or raise the spending limit at the provider.",
			"the model's account has no quota left (%s)", detail))
	case r.status == http.StatusTooManyRequests:
		return fault.Limited(r.retryAfter(), "the model's provider is limiting requests (%s)", detail)
	case e.cfg.signsIn() && (r.status == http.StatusUnauthorized || r.status == http.StatusForbidden):
		return fault.Widespread(fault.Permanent("Give Handoff's processes credentials that may use this model.",
			"the model's cloud refused the machine's credentials (%s)", detail))
	case r.status == http.StatusUnauthorized:
		return fault.Widespread(fault.Permanent("Set a valid API key for the model.",
			"the model's provider rejected the API key (%s)", detail))
	case r.status == http.StatusForbidden:
		return fault.Widespread(fault.Permanent("Use an API key that has access to this model.",
			"the API key may not use model %q (%s)", e.withoutKey(e.cfg.Model), detail))
	case r.status == http.StatusNotFound, r.mentions("model_not_found"):
		return fault.Widespread(fault.Permanent("Check the model name and the base URL.",
			"model %q was not found at %s (%s)", e.withoutKey(e.cfg.Model), e.url, detail))
	case r.status < http.StatusBadRequest:
		return fault.Permanent("Set the base URL to the final address.", "%s redirects elsewhere (%s)", e.url, detail)
	case r.status == http.StatusRequestEntityTooLarge, r.mentions(overflowPhrases...):
		return fault.Permanent("Split the task, or choose a model with a larger context window.", "%w (%s)",
			ErrContextFull, detail)
	case r.mentions("data_residency"):
		return fault.Permanent("Set the base URL to the address for the account's region.",
			"the model's provider refused the request (%s)", detail)
	case r.mentions("effort"):
		return fault.Permanent("Choose another effort for this model, or leave it empty.",
			"the model's provider refused the request (%s)", detail)
	}
	return fault.Permanent("Check that the model and its server support streaming and tool calls.",
		"the model's provider refused the request (%s)", detail)
}

// lostConnection reports whether the provider could not be reached, or stopped in the middle of its reply.
func lostConnection(err error) bool {
	_, ofNetwork := errors.AsType[net.Error](err)
	return ofNetwork || errors.Is(err, errCut) || errors.Is(err, errStalled)
}

func (e *endpoint) describe(r *rejection) string {
	return fmt.Sprintf("HTTP %d: %s", r.status, cmp.Or(e.oneLine(r.message), http.StatusText(r.status)))
}

// oneLine returns a provider's text as one short line. It removes the key before shortening, so that no part of the key
// can remain.
func (e *endpoint) oneLine(text string) string {
	words := strings.Fields(strings.ReplaceAll(e.withoutKey(text), "\x00", " "))
	return fmt.Sprintf("%.*s", maxDetailRunes, strings.ToValidUTF8(strings.Join(words, " "), "?"))
}

func (e *endpoint) withoutKey(text string) string {
	if e.cfg.APIKey == "" {
		return text
	}
	return strings.ReplaceAll(text, e.cfg.APIKey, "[key]")
}
