package web_test

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/gin-gonic/gin"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/web"
)

// untilRefused repeats a request until the limit is met.
func untilRefused(t *testing.T, request func() reply) reply {
	t.Helper()
	for range 50 {
		if got := request(); got.status == http.StatusTooManyRequests {
			assert.Regexp(t, `^[1-9]\d?$`, got.header.Get("Retry-After"))
			return got
		}
	}
	require.FailNow(t, "no request was refused")
	return reply{}
}

func TestAPersonsRequestsAreLimitedAndTheAdminTokensAreNot(t *testing.T) {
	s := newBareSite(t, func(o *web.Options) { o.Limits.PerPerson = 3 })
	s.signIn()
	assert.Contains(t, untilRefused(t, func() reply { return s.do("GET", "/api/repos", "") }).body,
		`"message":"You have made more than 3 requests a minute.`)
	for range 5 {
		assert.Equal(t, http.StatusOK, s.api("GET", "/api/repos", "").status)
	}
	assert.Equal(t, http.StatusOK, s.anotherBrowser().do("GET", "/login", "").status)
}

func TestAnAnonymousFloodLocksNobodyElseOut(t *testing.T) {
	const secret = "the-webhook-secret"
	s := newBareSite(t, func(o *web.Options) {
		o.Limits.PerAddress = 1
		o.Services.Settings.Env.GitHub.WebhookSecret = secret
	})
	deliver := func(key string) reply {
		mac := hmac.New(sha256.New, []byte(key))
		mac.Write([]byte("{}"))
		return s.do("POST", "/webhooks/github", "{}", "X-GitHub-Event", "ping", "Content-Type", "application/json",
			"X-Hub-Signature-256", fmt.Sprintf("sha256=%x", mac.Sum(nil)))
	}
	for _, path := range []string{
		"/login", "/login?token=guess", "/login/github", "/api/repos", "/api/openapi.json", "/v0.1/servers", "/nothing",
	} {
		untilRefused(t, func() reply { return s.do("GET", path, "", "Authorization", "Bearer guess") })
	}
	untilRefused(t, func() reply { return deliver("forged") })

	assert.Equal(t, http.StatusAccepted, deliver(secret).status)
	assert.Equal(t, http.StatusOK, s.do("GET", "/login", "", "X-Forwarded-For", "192.0.2.7").status,
		"another client of the same proxy")
	s.page("/healthz")
	s.signIn()
	s.page("/account")
}

func TestAClientCannotChooseItsAddress(t *testing.T) {
	s := newBareSite(t, func(o *web.Options) { o.Limits.PerAddress = 1 })
	n := 0
	for _, forwarded := range []string{"192.0.2.%d, 198.51.100.1", "2001:db8::%d"} {
		untilRefused(t,
			func() reply { n++; return s.do("GET", "/login", "", "X-Forwarded-For", fmt.Sprintf(forwarded, n)) })
	}
	untilRefused(t, func() reply {
		n++
		// From a public address.
		direct := httptest.NewRequest(http.MethodGet, "/login", nil)
		answer := httptest.NewRecorder()
		direct.Header.Set("X-Forwarded-For", fmt.Sprint("203.0.113.", n))
		s.handler.ServeHTTP(answer, direct)
		return reply{status: answer.Code, header: answer.Header()}
	})
}

func TestAPersonsStreamsAreCapped(t *testing.T) {
	s := newBareSite(t, func(o *web.Options) { o.Limits.Streams = 1 })
	s.signIn()
	open := func() *http.Response {
		response, err := s.client.Do(s.request("GET", "/live", ""))
		require.NoError(t, err)
		return response
	}
	first := open()
	untilRefused(t, func() reply { return s.do("GET", "/live", "") })
	first.Body.Close()
	assert.Eventually(t, func() bool {
		again := open()
		defer again.Body.Close()
		return again.StatusCode == http.StatusOK
	}, time.Minute, 10*time.Millisecond)
}

// endless is a request body without end that counts how much of it was read.
type endless struct{ read int }

func (e *endless) Read(p []byte) (int, error) {
	e.read += len(p)
	return copy(p, strings.Repeat(" ", len(p))), nil
}

func TestEveryRouteBoundsItsAddressAndBody(t *testing.T) {
	s := newBareSite(t, func(o *web.Options) {
		o.Services.Settings.Env.GitHub.WebhookSecret = "secret"
		o.PingQueue = func(context.Context) error { return nil }
	})
	// Only for someone who is signed in, which a token does not make the visitor of a page.
	takesAttachments := regexp.MustCompile(`^/api/.*/(tasks|messages|answer|send-comments|request-changes)$`)
	for _, route := range s.handler.(*gin.Engine).Routes() {
		send := func(query string, length int64) (int, int) {
			body := &endless{}
			answer := httptest.NewRecorder()
			request := httptest.NewRequest(route.Method, route.Path+query, body)
			request.ContentLength = length
			request.Header.Set("Authorization", "Bearer "+adminToken)
			request.Header.Set("X-Hub-Signature-256", "sha256=00")
			s.handler.ServeHTTP(answer, request)
			return answer.Code, body.read
		}
		status, _ := send("?q="+strings.Repeat("x", 32<<10), 0)
		assert.Equal(t, http.StatusRequestURITooLong, status, route.Path)
		tooLarge := int64(26 << 20)
		if route.Method == http.MethodPost && takesAttachments.MatchString(route.Path) {
			tooLarge = 301 << 20
		}
		_, read := send("", tooLarge)
		assert.Zero(t, read, route.Path)
	}
}
