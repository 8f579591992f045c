package github_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/github/githubtest"
)

func TestAnUnchangedPollAsksAndCostsNothing(t *testing.T) {
	f := newFixture(t)
	f.withApp("")
	for range 3 {
		f.openIssue()
	}
	poll := func() int { return len(must(f.client.UpdatedIssues(t.Context(), repoName, time.Time{}))) }
	assert.Equal(t, 3, poll())
	spent := f.server.QuotaSpent()
	asked := len(f.server.Requests())
	assert.Equal(t, 3, poll())
	assert.Equal(t, spent, f.server.QuotaSpent())
	assert.Len(t, f.server.Requests(), asked+2)

	f.openIssue()
	assert.Equal(t, 4, poll())
	f.server.Inject(githubtest.Fault{Status: http.StatusBadGateway})
	_, err := f.client.UpdatedIssues(t.Context(), repoName, time.Time{})
	requireKind(t, fault.Transient, err)
}

func TestAListingThatOutgrowsAFullPageIsSeenWhole(t *testing.T) {
	f := newFixture(t)
	f.server.SetPageLimit(100)
	number := f.openIssue()
	for count := 1; count <= 101; count++ {
		require.NoError(t, f.repo.Comment(f.alice, number, "More"))
		if count >= 100 {
			assert.Len(t, must(f.client.IssueComments(t.Context(), repoName, number)), count)
		}
	}
}

func TestAUsedUpLimitStopsOnlyItsOwnRequests(t *testing.T) {
	f := newFixture(t)
	f.withApp(f.bot.Token)
	ctx := t.Context()
	other := f.addRepo("elsewhere/other")
	f.server.SetRateLimit(4)
	_, _, _, known := f.client.RateBudget(repoName)
	assert.False(t, known)
	for left := 3; left >= 0; left-- {
		must(f.client.Issue(ctx, repoName, f.openIssue()))
		remaining, limit, reset, known := f.client.RateBudget(repoName)
		assert.Equal(t, []any{left, 4, true}, []any{remaining, limit, known})
		assert.WithinDuration(t, time.Now().Add(time.Hour), reset, time.Minute)
	}
	asked := len(f.server.Requests())
	_, err := f.client.Repository(ctx, repoName)
	requireKind(t, fault.RateLimited, err)
	assert.InDelta(t, time.Hour, fault.Of(err).RetryAfter, float64(time.Minute))
	assert.NotEmpty(t, must(f.client.GitToken(ctx, repoName)), "git has no such limit")
	assert.Len(t, f.server.Requests(), asked)

	must(f.client.Repository(ctx, other.Name))
	remaining, _, _, _ := f.client.RateBudget(other.Name)
	assert.Equal(t, 3, remaining)
}

func TestAServerWithoutLimitsHasNoBudget(t *testing.T) {
	f := newFixture(t)
	f.server.SetRateLimit(0)
	must(f.client.Repository(t.Context(), repoName))
	_, _, _, known := f.client.RateBudget(repoName)
	assert.False(t, known)
}
