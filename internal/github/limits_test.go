package github_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/github"
	"github.com/handoff/handoff/internal/github/githubtest"
)

func TestANewTokensFirstRefusalsAreWaitedOut(t *testing.T) {
	f := newFixture(t)
	f.withApp("")
	f.server.SetTokenLag(3)
	must(f.client.Issue(t.Context(), repoName, f.openIssue()))
	assert.Len(t, f.server.Tokens(), 1)

	f.server.SetTokenLag(0)
	for _, status := range []int{http.StatusForbidden, http.StatusNotFound} {
		f.client.ForgetInstallations()
		f.server.Inject(githubtest.Fault{Path: repoName, Status: status, Times: 3})
		must(f.client.GitToken(t.Context(), repoName))
		assert.Zero(t, f.server.ClearFaults(), "git gets the token only once GitHub accepts it")
	}
}

func TestPollingSharesOneTokenAndLooksUpNoInstallation(t *testing.T) {
	f := newFixture(t)
	app := f.withApp("")
	for i := range 3 {
		app.Install(f.addRepo(fmt.Sprint("acme/repo", i)))
	}
	for i := range 3 {
		must(f.client.UpdatedIssues(t.Context(), fmt.Sprint("acme/repo", i), time.Time{}))
	}
	require.Len(t, f.server.Tokens(), 1)
	assert.Equal(t, map[string]string{"metadata": "read", "issues": "read", "pull_requests": "read"},
		f.server.Tokens()[0].Permissions)
	for _, request := range f.server.Requests() {
		assert.NotRegexp(t, `/installation$`, request.Path)
	}
}

func TestASecondaryLimitWithoutATimePausesEveryRequest(t *testing.T) {
	f := newFixture(t)
	f.server.EnforceLimits()
	number := f.openIssue()
	for range githubtest.PointsLimit / 5 {
		require.NoError(t, f.client.EnsureEyes(t.Context(), repoName, number))
	}
	requireKind(t, fault.RateLimited, f.client.EnsureEyes(t.Context(), repoName, number))
	asked := len(f.server.Requests())
	_, err := f.client.Repository(t.Context(), repoName)
	requireKind(t, fault.RateLimited, err)
	assert.Len(t, f.server.Requests(), asked)
}

func TestSingleSignOnAndAllowListsGetTheirOwnAdvice(t *testing.T) {
	f := newFixture(t)
	f.server.Inject(githubtest.Fault{
		Status: http.StatusForbidden,
		Message: "Although you appear to have the correct authorization credentials, the `acme` organization has an " +
			"IP allow list enabled, and your IP address is not permitted to access this resource.",
	})
	_, err := f.client.Repository(t.Context(), repoName)
	assert.Contains(t, fault.Of(err).Fix, "IP allow list")
	assert.False(t, github.IsUnavailable(err), "it says nothing of what the repository offers")

	f.server.Inject(githubtest.Fault{
		Status: http.StatusForbidden, Message: "Resource protected by organization SAML enforcement.",
	})
	reviewer := must(f.client.Reviewer(github.UserToken{Access: "ghu_1"}, repoName, github.PullRequest{Number: 1}))
	assert.Equal(t, github.FixSingleSignOn, fault.Of(reviewer.Close(t.Context())).Fix)
}
