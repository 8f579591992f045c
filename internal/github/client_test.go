package github_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/github"
	"github.com/handoff/handoff/internal/github/githubtest"
)

func TestViewerIsAskedUntilItAnswers(t *testing.T) {
	f := newFixture(t)
	f.server.Inject(githubtest.Fault{Status: http.StatusBadGateway})
	_, err := f.client.Viewer(t.Context())
	require.Error(t, err)
	for range 2 {
		viewer, err := f.client.Viewer(t.Context())
		require.NoError(t, err)
		assert.Equal(t, github.User{ID: f.bot.ID, Login: "bot", Name: "bot"}, viewer)
	}
	assert.Len(t, f.server.Requests(), 2)
}

func TestRepositoryWithAListValuedProperty(t *testing.T) {
	f := newFixture(t)
	repo, err := f.client.Repository(t.Context(), "ACME/widgets")
	require.NoError(t, err)
	want := github.Repository{ID: f.repo.ID(), FullName: repoName, DefaultBranch: "main", CanPush: true}
	assert.Equal(t, want, repo)
}

func TestCanWrite(t *testing.T) {
	f := newFixture(t)
	f.server.AddUser("stranger")
	for login, want := range map[string]bool{
		"alice":      true,
		"bot":        true,
		"reader":     false,
		"stranger":   false,
		"deleted":    false,
		"":           false,
		"x/../alice": false,
	} {
		can, err := f.client.CanWrite(t.Context(), repoName, login)
		require.NoError(t, err, login)
		assert.Equal(t, want, can, login)
	}
}

func TestABadRepositoryNameIsNeverSent(t *testing.T) {
	f := newFixture(t)
	for _, name := range []string{
		"", "acme", "acme/..", "../user", "acme/widgets/issues", "acme/widgets?x", "acme/widgets\n",
	} {
		_, err := f.client.Repository(t.Context(), name)
		requireKind(t, fault.Deterministic, err)
	}
	assert.Empty(t, f.server.Requests())
}

func TestErrorsAreClassified(t *testing.T) {
	type header = http.Header
	exhausted := header{
		"X-Ratelimit-Remaining": {"0"},
		"X-Ratelimit-Reset":     {strconv.FormatInt(time.Now().Add(time.Hour).Unix(), 10)},
	}
	for name, tc := range map[string]struct {
		failure githubtest.Fault
		kind    fault.Kind
		fix     string
		wait    time.Duration
	}{
		"401": {githubtest.Fault{Status: 401}, fault.Deterministic, "valid token", 0},
		"403": {githubtest.Fault{Status: 403}, fault.Deterministic, "write access", 0},
		"403 naming needs": {
			githubtest.Fault{Status: 403, Header: header{"X-Accepted-Github-Permissions": {"issues=write"}}},
			fault.Deterministic, "issues=write", 0,
		},
		"403 by SAML": {
			githubtest.Fault{Status: 403, Message: "Resource protected by organization SAML enforcement."},
			fault.Deterministic, "single sign-on", 0,
		},
		"404":         {githubtest.Fault{Status: 404}, fault.Deterministic, "exists", 0},
		"422":         {githubtest.Fault{Status: 422}, fault.Deterministic, "corrected", 0},
		"500":         {githubtest.Fault{Status: 500}, fault.Transient, "", 0},
		"dropped":     {githubtest.Fault{Drop: true}, fault.Transient, "", 0},
		"403 primary": {githubtest.Fault{Status: 403, Header: exhausted}, fault.RateLimited, "", time.Hour},
		"429 primary": {githubtest.Fault{Status: 429, Header: exhausted}, fault.RateLimited, "", time.Hour},
		"403 retry-after": {
			githubtest.Fault{Status: 403, Header: header{"Retry-After": {"7"}}}, fault.RateLimited, "", 7 * time.Second,
		},
		"429 retry-after": {
			githubtest.Fault{Status: 429, Header: header{"Retry-After": {"7"}}}, fault.RateLimited, "", 7 * time.Second,
		},
		"429 bare": {githubtest.Fault{Status: 429}, fault.RateLimited, "", time.Minute},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			tc.failure.Times = githubtest.Always
			f.server.Inject(tc.failure)
			// On the second call, go-github remembers a primary rate limit and sends no request.
			for range 2 {
				_, err := f.client.Repository(t.Context(), repoName)
				requireKind(t, tc.kind, err)
				assert.ErrorContains(t, err, "reading the repository acme/widgets")
				assert.Contains(t, fault.Of(err).Fix, tc.fix)
				assert.InDelta(t, tc.wait, fault.Of(err).RetryAfter, float64(tc.wait/10))
			}
		})
	}
}

func TestErrorsNeverHoldTheToken(t *testing.T) {
	f := newFixture(t)
	f.server.Inject(githubtest.Fault{Status: http.StatusBadGateway, Message: "upstream rejected Bearer " + f.bot.Token})
	_, err := f.client.Viewer(t.Context())
	require.ErrorContains(t, err, "upstream rejected")
	assert.NotContains(t, err.Error(), f.bot.Token)
}

func TestCancellationIsRecognisable(t *testing.T) {
	f := newFixture(t)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := f.client.Viewer(ctx)
	assert.ErrorIs(t, err, context.Canceled)
}

func TestAcceptedIsASuccess(t *testing.T) {
	f := newFixture(t)
	f.server.Inject(githubtest.Fault{Status: http.StatusAccepted, After: true})
	assert.NoError(t, f.client.EnsureEyes(t.Context(), repoName, f.openIssue()))
}

func TestARedirectDoesNotCarryTheTokenAway(t *testing.T) {
	f := newFixture(t)
	seen := make(chan string, 1)
	elsewhere := httptest.NewServer(
		http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { seen <- r.Header.Get("Authorization") }),
	)
	defer elsewhere.Close()
	f.server.Inject(
		githubtest.Fault{Status: http.StatusFound, Header: http.Header{"Location": {elsewhere.URL + "/api/v3/user"}}},
	)
	_, err := f.client.Viewer(t.Context())
	require.NoError(t, err)
	assert.Empty(t, <-seen)
}
