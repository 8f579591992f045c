package model_test

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/model"
)

const key = "sk-test-1234"

func clientOf(t *testing.T, provider string, handler http.HandlerFunc) model.Client {
	return connect(t, model.Config{Provider: provider, Model: "m", APIKey: key, BaseURL: serve(t, handler)})
}

func TestErrorsAreClassified(t *testing.T) {
	type header = map[string]string
	cases := []struct {
		status     int
		header     header
		body, want string
		kind       fault.Kind
		wait       time.Duration
	}{
		{
			status: 401,
			body:   `{"error":{"message":"bad key ` + key + `"}}`,
			kind:   fault.Deterministic,
			want:   "rejected the API key (HTTP 401: bad key [key])",
		},
		{status: 403, body: `{"error":"no access"}`, kind: fault.Deterministic, want: "HTTP 403: no access"},
		{
			status: 404,
			body:   `{"object":"error","message":"no such model","code":404}`,
			kind:   fault.Deterministic,
			want:   "no such model",
		},
		{
			status: 400,
			body:   `{"error":{"message":"Your credit balance is too low"}}`,
			kind:   fault.Deterministic,
			want:   "no quota",
		},
		{
			status: 429,
			body:   `{"error":{"code":"insufficient_quota","message":"x"}}`,
			kind:   fault.Deterministic,
			want:   "no quota",
		},
		{
			status: 400,
			body:   `{"error":{"message":"prompt is too long"}}`,
			kind:   fault.Deterministic,
			want:   model.ErrContextFull.Error(),
		},
		{status: 422, body: strings.Repeat("long ", 9000), kind: fault.Deterministic, want: "refused the request"},
		{status: 307, header: header{"Location": "/elsewhere"}, kind: fault.Deterministic, want: "redirects"},
		{
			status: 200,
			header: header{"Content-Type": "text/html"},
			body:   "<p>Sign in",
			kind:   fault.Deterministic,
			want:   "not a stream",
		},
		{status: 429, header: header{"Retry-After": "7"}, kind: fault.RateLimited, wait: 7 * time.Second},
		{
			status: 429,
			header: header{"Retry-After": "7", "Retry-After-Ms": "250"},
			kind:   fault.RateLimited,
			wait:   250 * time.Millisecond,
		},
		{
			status: 429,
			header: header{"Retry-After": "Fri, 01 Jan 2100 00:00:00 GMT"},
			kind:   fault.RateLimited,
			wait:   24 * time.Hour,
		},
		{status: 429, header: header{"Retry-After": "NaN"}, kind: fault.RateLimited, wait: 10 * time.Second},
		{
			status: 529,
			body:   `{"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}`,
			kind:   fault.Transient,
			want:   "Overloaded",
		},
		{status: 502, body: "<html>\nBad\x00gateway\xff", kind: fault.Transient, want: "<html> Bad gateway?"},
		{
			status: 200,
			body:   `data: {"type":"error","error":{"type":"overloaded_error","message":"Busy ` + key + `"}}` + "\n\n",
			kind:   fault.Transient,
			want:   "Busy",
		},
		{
			status: 200,
			body:   `data: {"type":"error","error":{"type":"rate_limit_error"}}` + "\n\n",
			kind:   fault.RateLimited,
			wait:   10 * time.Second,
		},
		{status: 200, body: "data: {\"type\":\n\n", kind: fault.Transient, want: "reading the model's reply"},
		{
			status: 200,
			header: header{"Content-Length": "999"},
			body:   "data: {}\n\n",
			kind:   fault.Transient,
			want:   "cut off",
		},
	}
	eachProvider(t, func(t *testing.T, provider string) {
		for _, c := range cases {
			var requests atomic.Int32
			err := model.Probe(t.Context(), clientOf(t, provider, func(w http.ResponseWriter, _ *http.Request) {
				requests.Add(1)
				for name, value := range c.header {
					w.Header().Set(name, value)
				}
				w.WriteHeader(c.status)
				fmt.Fprint(w, c.body)
			}))
			require.ErrorContains(t, err, c.want)
			f := fault.Of(err)
			assert.Equal(t, c.kind, f.Kind, err)
			assert.Equal(t, c.wait, f.RetryAfter, err)
			assert.Equal(t, c.kind == fault.Deterministic, f.Fix != "", err)
			assert.NotContains(t, err.Error(), key)
			assert.Less(t, len(err.Error()), 600)
			assert.EqualValues(t, 1, requests.Load(), "neither retried nor redirected: %v", err)
		}
	})
}

func TestConnectionFaults(t *testing.T) {
	eachProvider(t, func(t *testing.T, provider string) {
		err := model.Probe(t.Context(),
			clientOf(t, provider, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
		require.ErrorContains(t, err, "reaching the model")
		assert.Equal(t, fault.Transient, fault.Of(err).Kind)

		untrusted := httptest.NewUnstartedServer(http.NotFoundHandler())
		untrusted.Config.ErrorLog = log.New(io.Discard, "", 0)
		untrusted.StartTLS()
		defer untrusted.Close()
		err = model.Probe(t.Context(), connect(t, model.Config{Provider: provider, Model: "m", BaseURL: untrusted.URL}))
		assert.Contains(t, fault.Of(err).Fix, "certificate authority")
	})
}

func TestAStalledStreamIsTransient(t *testing.T) {
	eachProvider(t, func(t *testing.T, provider string) {
		client := clientOf(t, provider, func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			fmt.Fprint(w, "data: {}\n\n")
			w.(http.Flusher).Flush()
			<-r.Context().Done()
		})
		model.SetStallTimeout(client, 30*time.Millisecond)
		err := model.Probe(t.Context(), client)
		require.ErrorContains(t, err, "took too long")
		assert.Equal(t, fault.Transient, fault.Of(err).Kind)
	})
}
