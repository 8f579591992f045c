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
	w := newWorld(t)
	w.withApp("")
	for range 3 {
		w.openIssue()
	}
	poll := func() int { return len(must(w.client.UpdatedIssues(t.Context(), repoName, time.Time{}))) }
	assert.Equal(t, 3, poll())
	spent := w.server.QuotaSpent()
	asked := len(w.server.Requests())
	assert.Equal(t, 3, poll())
	assert.Equal(t, spent, w.server.QuotaSpent())
	assert.Len(t, w.server.Requests(), asked+2)

	w.openIssue()
	assert.Equal(t, 4, poll())
	w.server.Inject(githubtest.Fault{Status: http.StatusBadGateway})
	_, err := w.client.UpdatedIssues(t.Context(), repoName, time.Time{})
	requireKind(t, fault.Transient, err)
}

func TestAListingThatOutgrowsAFullPageIsSeenWhole(t *testing.T) {
	w := newWorld(t)
	w.server.SetPageLimit(100)
	number := w.openIssue()
	for count := 1; count <= 101; count++ {
		require.NoError(t, w.repo.Comment(w.alice, number, "More"))
		if count >= 100 {
			assert.Len(t, must(w.client.IssueComments(t.Context(), repoName, number)), count)
		}
	}
}

func TestAUsedUpLimitStopsOnlyItsOwnRequests(t *testing.T) {
	w := newWorld(t)
	w.withApp(w.bot.Token)
	ctx := t.Context()
	other := w.addRepo("elsewhere/other")
	w.server.SetRateLimit(4)
	_, _, _, known := w.client.RateBudget(repoName)
	assert.False(t, known)
	for left := 3; left >= 0; left-- {
		must(w.client.Issue(ctx, repoName, w.openIssue()))
		remaining, limit, reset, known := w.client.RateBudget(repoName)
		assert.Equal(t, []any{left, 4, true}, []any{remaining, limit, known})
		assert.WithinDuration(t, time.Now().Add(time.Hour), reset, time.Minute)
	}
	asked := len(w.server.Requests())
	_, err := w.client.Repository(ctx, repoName)
	requireKind(t, fault.RateLimited, err)
	assert.InDelta(t, time.Hour, fault.Of(err).RetryAfter, float64(time.Minute))
	assert.NotEmpty(t, must(w.client.GitToken(ctx, repoName)), "git has no such limit")
	assert.Len(t, w.server.Requests(), asked)

	must(w.client.Repository(ctx, other.Name))
	remaining, _, _, _ := w.client.RateBudget(other.Name)
	assert.Equal(t, 3, remaining)
}

func TestAServerWithoutLimitsHasNoBudget(t *testing.T) {
	w := newWorld(t)
	w.server.SetRateLimit(0)
	must(w.client.Repository(t.Context(), repoName))
	_, _, _, known := w.client.RateBudget(repoName)
	assert.False(t, known)
}
