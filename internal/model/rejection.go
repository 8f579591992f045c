package model

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	defaultRateLimitWait = 10 * time.Second
	maxRateLimitWait     = 24 * time.Hour
	maxErrorBytes        = 64 << 10
	// geminiNewDay is midnight in California's winter, in UTC. Gemini's daily quotas have been reset by then.
	geminiNewDay = 8 * time.Hour
)

// rejection is an error that the provider sent, as an HTTP response or inside a stream.
type rejection struct {
	status int
	header http.Header
	// labels joins the error's type, code and parameter, because providers differ in which of them they fill.
	labels  string
	message string
	// wait is the wait that the error's body asks for, if any.
	wait time.Duration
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
	"data_residency_mismatch":   http.StatusBadRequest,
	"invalid_image":             http.StatusBadRequest,
	"invalid_image_format":      http.StatusBadRequest,
	"image_parse_error":         http.StatusBadRequest,
	"image_too_large":           http.StatusBadRequest,
	"image_too_small":           http.StatusBadRequest,
}

// parseRejection reads {"error": {...}}, {"error": "..."}, a bare error object, or any other text. Gemini puts its
// error in a list.
func parseRejection(body []byte) *rejection {
	var list []json.RawMessage
	if json.Unmarshal(body, &list) == nil && len(list) > 0 {
		body = list[0]
	}
	var envelope struct{ Error json.RawMessage }
	if json.Unmarshal(body, &envelope) == nil && envelope.Error != nil {
		body = envelope.Error
	}
	var fields struct {
		Type, Message string
		Code, Param   any
		// Detail is where servers that are built on FastAPI put the message.
		Detail  any
		Details json.RawMessage
		// Metadata.Raw is the error that OpenRouter got from the provider behind it.
		Metadata struct{ Raw json.RawMessage }
	}
	if json.Unmarshal(body, &fields) != nil {
		_ = json.Unmarshal(body, &fields.Message) // If the body is not a JSON string either, it is shown unchanged.
	}
	detail, _ := fields.Detail.(string)
	code, _ := fields.Code.(float64)
	if code < http.StatusBadRequest || code > 599 {
		code = 0
	}
	r := &rejection{
		status: cmp.Or(int(code), statusOfType[fmt.Sprint(fields.Code)], statusOfType[fields.Type],
			http.StatusInternalServerError),
		labels:  fmt.Sprintf("%s %v %v", fields.Type, fields.Code, fields.Param),
		message: cmp.Or(fields.Message, detail, string(body)),
		wait:    googleWait(fields.Details),
	}
	if raw := stringOrJSON(fields.Metadata.Raw); raw != "" {
		cause := parseRejection([]byte(raw))
		r.labels += " " + cause.labels
		r.message += ": " + cause.message
	}
	return r
}

// googleDetail is one of the details of an error from Gemini.
type googleDetail struct {
	RetryDelay string
	Violations []struct{ QuotaID string }
}

// googleWait returns how long Gemini must be left alone. Its own delay is too short for a daily quota.
func googleWait(encoded json.RawMessage) (wait time.Duration) {
	var details []googleDetail
	_ = json.Unmarshal(encoded, &details) // Other providers' details have other shapes.
	for _, detail := range details {
		delay, _ := time.ParseDuration(detail.RetryDelay)
		wait = max(wait, delay)
		for _, violation := range detail.Violations {
			if strings.Contains(violation.QuotaID, "PerDay") {
				const day = 24 * time.Hour
				return time.Until(time.Now().Add(-geminiNewDay).Truncate(day).Add(day + geminiNewDay))
			}
		}
	}
	return wait
}

// retryAfter reads the wait that a provider asks for, in milliseconds, in seconds or as a date.
func (r *rejection) retryAfter() time.Duration {
	header := r.header
	seconds := cmp.Or(r.wait, defaultRateLimitWait).Seconds()
	if ms, err := strconv.ParseFloat(header.Get("Retry-After-Ms"), 64); err == nil && ms >= 0 {
		seconds = ms / 1000
	} else if s, err := strconv.ParseFloat(header.Get("Retry-After"), 64); err == nil && s >= 0 {
		seconds = s
	} else if date, err := http.ParseTime(header.Get("Retry-After")); err == nil {
		seconds = max(0, time.Until(date).Seconds())
	}
	return time.Duration(min(seconds, maxRateLimitWait.Seconds()) * float64(time.Second))
}
