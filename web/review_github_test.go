package web_test

import (
	"net/http"
	"net/url"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/github"
	"github.com/handoff/handoff/internal/github/githubtest"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/store/storetest"
	"github.com/handoff/handoff/internal/task"
)

var cartFix = map[string]string{"cart.go": "package cart\n"}

func TestTwoPeopleTakeAPullRequestToItsMerge(t *testing.T) {
	m := newTeam(t)
	ada := m.member("ada", githubtest.Write)
	bob := m.member("bob", githubtest.Write)
	p := m.propose(ada, repoName, cartFix)
	assert.NotContains(t, ada.page("/tasks/"+p.ID), "do-approve")
	p.act(ada, "approve", 422, "your approval would not count")
	p.act(ada, "merge", 422, "Someone other than ada")
	p.act(m.site, "approve", 422, "could be anyone")
	for _, verb := range []string{"ready", "close-pull-request"} {
		p.act(m.site, verb, http.StatusForbidden, "sign in with GitHub")
	}
	assert.Zero(t, p.reload().ReviewedAt)

	p.act(bob, "approve", 200, "")
	p.act(bob, "approve", 200, "")
	first := p.HeadSHA
	seen := *p
	assert.False(t, p.reload().ReviewedAt.Before(p.ReadyAt))
	p.deliver(map[string]string{"tax.go": "package cart\n"})
	for _, verb := range []string{"approve", "ready", "merge", "close-pull-request"} {
		seen.act(bob, verb, http.StatusConflict, "you saw "+task.Short(first))
	}
	p.act(ada, "merge", 422, "must approve")
	assert.Contains(t, bob.page("/tasks/"+p.ID), "there is a newer commit")

	assert.Equal(t, http.StatusSeeOther, bob.post("/tasks/"+p.ID+"/approve", url.Values{"commit": {p.HeadSHA}}).status)
	p.act(ada, "merge", 422, "still a draft")
	p.act(bob, "ready", 200, "")
	p.act(m.site, "merge", http.StatusForbidden, "sign in with GitHub")
	p.act(ada, "merge", 200, `"phase":"merged"`)
	p.act(ada, "merge", 200, `"phase":"merged"`)

	pull := m.shop.PullRequests()[0]
	assert.Equal(t, "ada", pull.MergedBy)
	assert.Equal(t, []githubtest.GivenReview{
		{Author: "bob", State: "APPROVED", Commit: first},
		{Author: "bob", State: "APPROVED", Commit: p.HeadSHA},
	},
		pull.Reviews)
	assert.Equal(t, p.HeadSHA, m.revision("main^2"))
	assert.Contains(t, bob.page("/tasks/"+p.ID), "approved "+task.Short(p.HeadSHA))
}

func TestOnlyAnotherWritersCurrentApprovalOnGitHubCounts(t *testing.T) {
	m := newTeam(t)
	ada := m.member("ada", githubtest.Write)
	m.shop.Grant("bob", githubtest.Write)
	m.shop.Grant("eve", githubtest.Read)
	p := m.propose(ada, repoName, cartFix)
	p.act(ada, "ready", 200, "")
	review := func(login string, given githubtest.Review) {
		require.NoError(t, m.shop.AddReview(m.hub.AddUser(login), 1, given))
	}
	approved := githubtest.Review{State: "APPROVED"}
	for _, notEnough := range []func(){
		func() { review("ada", approved); review("eve", approved) },
		func() { review("bob", githubtest.Review{State: "APPROVED", Commit: p.BaseSHA}) },
		func() {
			review("bob", approved)
			require.NoError(t, m.shop.DismissReviews(m.hub.AddUser("acme"), 1, "bob"))
		},
	} {
		notEnough()
		p.act(ada, "merge", 422, "must approve")
	}
	review("bob", approved)
	review("bob", githubtest.Review{State: "CHANGES_REQUESTED"})
	p.act(ada, "merge", 422, "bob has requested changes")
	assert.Empty(t, p.reload().Approvals())
	review("bob", approved)
	review("bob", githubtest.Review{State: "COMMENTED", Body: "One more thought"})
	got := ada.call("POST", p.api()+"/merge", `{"commit": "`+p.HeadSHA+`", "merge_method": "squash"}`)
	require.Equal(t, 200, got.status, got.body)
	assert.Equal(t, "Fix the cart (#1) "+p.BaseSHA+"\n", m.git("", "log", "-1", "--format=%s %P", "main"))
}

func TestAPersonsPushIsNeverActedOnUnseen(t *testing.T) {
	m := newTeam(t)
	bob := m.member("bob", githubtest.Write)
	p := m.propose(m.site, repoName, cartFix)
	p.act(bob, "approve", 200, "")
	p.act(bob, "ready", 200, "")
	client, err := m.Settings.GitHubClient(t.Context())
	require.NoError(t, err)
	before, err := client.PullRequest(t.Context(), repoName, 1)
	require.NoError(t, err)
	theirs := m.push(p.HeadRef, map[string]string{"extra": "x"})
	for _, verb := range []string{"ready", "merge", "close-pull-request"} {
		p.act(bob, verb, http.StatusConflict, "someone pushed "+task.Short(theirs))
	}

	// GitHub itself refuses the merge if someone pushes between Handoff's check and the merge.
	_, token := m.storedToken("bob")
	reviewer, err := client.Reviewer(token, repoName, before)
	require.NoError(t, err)
	require.ErrorIs(t, reviewer.Merge(t.Context(), "merge"), github.ErrHeadMoved)
	for _, own := range []string{m.hub.Tokens()[0].Value, m.hub.AddUser("machine").Token, ""} {
		_, err = client.Reviewer(github.UserToken{Access: own}, repoName, before)
		require.ErrorIs(t, err, github.ErrSignedOut)
	}
}

func (m *team) storedToken(login string) (user store.User, token github.UserToken) {
	users, err := m.Store.Users(m.t.Context())
	require.NoError(m.t, err)
	for _, candidate := range users {
		if candidate.Login == login {
			user = candidate
		}
	}
	sealed, err := m.Store.GitHubToken(m.t.Context(), user.ID, &token)
	require.NoError(m.t, err)
	assert.NotContains(m.t, sealed, token.Access)
	return user, token
}

func TestAPersonsTokenIsRenewedUntilTheyRevokeIt(t *testing.T) {
	storetest.Each(t, func(t *testing.T, backend storetest.Backend) {
		m := newTeamOn(t, backend.Database)
		bob := m.member("bob", githubtest.Write)
		p := m.propose(m.site, repoName, cartFix)
		m.hub.ExpireUserTokens()
		p.act(bob, "approve", 200, "")

		user, token := m.storedToken("bob")
		token.Expires = time.Now()
		require.NoError(t, m.Store.SaveGitHubToken(t.Context(), user.ID, token))
		m.hub.Inject(githubtest.Fault{Path: "/access_token", Status: http.StatusBadGateway, Times: 1})
		p.act(bob, "ready", 422, "502")
		var clicks sync.WaitGroup
		for range 4 {
			clicks.Go(
				func() {
					assert.Equal(t, 200, bob.call("POST", p.api()+"/ready", `{"commit": "`+p.HeadSHA+`"}`).status)
				},
			)
		}
		clicks.Wait()

		m.hub.Apps()[0].RevokeAuthorization(m.hub.AddUser("bob"))
		p.act(bob, "close-pull-request", http.StatusForbidden, "sign in with GitHub, then repeat it")
		link := bob.find(`href="(/login/github[^"]+)"`, bob.page("/tasks/"+p.ID))
		back, err := m.hub.Authorize(m.hub.AddUser("bob"), bob.do("GET", link, "").header.Get("Location"))
		require.NoError(t, err)
		assert.Equal(t, "/tasks/"+p.ID, bob.signInAt("GET", back).header.Get("Location"))
		p.act(bob, "close-pull-request", 200, `"phase":"closed"`)
		assert.False(t, m.shop.PullRequests()[0].Open)

		require.NoError(t, m.People.RemovePerson(t.Context(), user.ID))
		_, err = m.Store.GitHubToken(t.Context(), user.ID, &token)
		assert.ErrorIs(t, err, store.ErrNotFound)
	})
}

func TestAMergeOnGitHubLandsNoMoreThanWasShown(t *testing.T) {
	m := newTeam(t)
	ada := m.member("ada", githubtest.Write)
	bob := m.member("bob", githubtest.Write)
	before := m.revision("main")
	m.push("main", map[string]string{"withdrawn.txt": "x"})
	p := m.propose(ada, repoName, cartFix)
	p.act(bob, "approve", 200, "")
	p.act(bob, "ready", 200, "")
	m.git("", "update-ref", "refs/heads/main", before)
	p.act(ada, "merge", 422, "would bring back commits")
	assert.Equal(t, before, m.revision("main"))
}
