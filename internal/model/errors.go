package model

import (
	"cmp"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/handoff/handoff/internal/fault"
)

const (
	defaultRateLimitWait = 10 * time.Second
	maxRateLimitWait     = 24 * time.Hour
	maxErrorBytes        = 64 << 10
	maxDetailRunes       = 400
)

// ErrContextFull means that the conversation is longer than the model can read.
var ErrContextFull = errors.New("the conversation no longer fits the model's context window")

var errRefused = fault.Permanent("Reword the task or choose another model.",
	"the model's provider declined to answer on grounds of its content policy")

// rejection is an error that the provider sent, as an HTTP response or inside a stream.
type rejection struct {
	status int
	header http.Header
	// labels joins the error's type, code and parameter, because providers differ in which of them they fill.
	labels  string
	message string
}

func (r *rejection) Error() string { return "the model's provider sent an error" }

func (r *rejection) mentions(phrases ...string) bool {
	text := strings.ToLower(r.labels + " " + r.message)
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(text, phrase) })
}

func readRejection(res *http.Response) *rejection {
	body, _ := io.ReadAll(io.LimitReader(res.Body, maxErrorBytes)) // If the body is cut short, the status is enough.
	r := parseRejection(body)
	r.status = res.StatusCode
	r.header = res.Header
	return r
}

// statusOfType maps an error's type or code to an HTTP status, for errors inside a stream, which have none.
var statusOfType = map[string]int{
	"invalid_request_error":     http.StatusBadRequest,
	"authentication_error":      http.StatusUnauthorized,
	"billing_error":             http.StatusPaymentRequired,
	"permission_error":          http.StatusForbidden,
	"not_found_error":           http.StatusNotFound,
	"rate_limit_error":          http.StatusTooManyRequests,
	"rate_limit_exceeded":       http.StatusTooManyRequests,
	"insufficient_quota":        http.StatusPaymentRequired,
	"context_length_exceeded":   http.StatusBadRequest,
	"invalid_prompt":            http.StatusBadRequest,
	"invalid_encrypted_content": http.StatusBadRequest,
}

// parseRejection reads {"error": {...}}, {"error": "..."}, a bare error object, or any other text.
func parseRejection(body []byte) *rejection {
	var envelope struct{ Error json.RawMessage }
	if json.Unmarshal(body, &envelope) == nil && envelope.Error != nil {
		body = envelope.Error
	}
	var fields struct {
		Type, Message string
		Code, Param   any
	}
	if json.Unmarshal(body, &fields) != nil {
		_ = json.Unmarshal(body, &fields.Message) // If the body is not a JSON string either, it is shown unchanged.
	}
	code, _ := fields.Code.(float64)
	if code < http.StatusBadRequest || code > 599 {
		code = 0
	}
	return &rejection{
		status: cmp.Or(int(code), statusOfType[fmt.Sprint(fields.Code)], statusOfType[fields.Type],
			http.StatusInternalServerError),
		labels:  fmt.Sprintf("%s %v %v", fields.Type, fields.Code, fields.Param),
		message: cmp.Or(fields.Message, string(body)),
	}
}

// classify turns an exchange's error into a fault. An error that it does not mark as a fault counts as transient.
func (e *endpoint) classify(err error) error {
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fault.Permanent("Check the base URL, or add the server's certificate authority to this machine.", "%w",
			err)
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
	case r.status >= http.StatusInternalServerError,
		r.status == http.StatusRequestTimeout,
		r.status == http.StatusConflict:
		outage := fault.Outage(fault.ModelProvider, fmt.Errorf("the model's provider is failing (%s)", detail))
		if r.header.Get("Retry-After") != "" {
			outage.RetryAfter = retryAfter(r.header)
		}
		return outage
	case r.status == http.StatusPaymentRequired, r.mentions("insufficient_quota", "credit balance", "api usage limits"):
		return fault.Widespread(fault.Permanent("Add credit or raise the spending limit at the provider.",
			"the model's account has no quota left (%s)", detail))
	case r.status == http.StatusTooManyRequests:
		return fault.Limited(retryAfter(r.header), "the model's provider is limiting requests (%s)", detail)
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
	case r.status == http.StatusRequestEntityTooLarge,
		r.mentions("context_length_exceeded", "prompt is too long", "context length", "context window", "context size"):
		return fault.Permanent("Split the task, or choose a model with a larger context window.", "%w (%s)",
			ErrContextFull, detail)
	}
	return fault.Permanent("Check that the model and its server support streaming and tool calls.",
		"the model's provider refused the request (%s)", detail)
}

// lostConnection reports whether the provider could not be reached, or stopped in the middle of its reply.
func lostConnection(err error) bool {
	_, ofNetwork := errors.AsType[net.Error](err)
	return ofNetwork || errors.Is(err, errCut) || errors.Is(err, errStalled)
}

// describe returns the rejection as one short line. It removes the key before shortening, so that no part of the key
// can remain.
func (e *endpoint) describe(r *rejection) string {
	words := strings.Fields(strings.ReplaceAll(e.withoutKey(r.message), "\x00", " "))
	message := strings.ToValidUTF8(strings.Join(words, " "), "?")
	return fmt.Sprintf("HTTP %d: %.*s", r.status, maxDetailRunes, cmp.Or(message, http.StatusText(r.status)))
}

func (e *endpoint) withoutKey(text string) string {
	if e.cfg.APIKey == "" {
		return text
	}
	return strings.ReplaceAll(text, e.cfg.APIKey, "[key]")
}

// retryAfter reads the wait that a provider asks for, in milliseconds, in seconds or as a date.
func retryAfter(header http.Header) time.Duration {
	seconds := defaultRateLimitWait.Seconds()
	if ms, err := strconv.ParseFloat(header.Get("Retry-After-Ms"), 64); err == nil && ms >= 0 {
		seconds = ms / 1000
	} else if s, err := strconv.ParseFloat(header.Get("Retry-After"), 64); err == nil && s >= 0 {
		seconds = s
	} else if date, err := http.ParseTime(header.Get("Retry-After")); err == nil {
		seconds = max(0, time.Until(date).Seconds())
	}
	return time.Duration(min(seconds, maxRateLimitWait.Seconds()) * float64(time.Second))
}
