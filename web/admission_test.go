package web_test

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/access"
	"github.com/handoff/handoff/internal/app"
	"github.com/handoff/handoff/internal/github/githubtest"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

// requestsTo counts the requests to GitHub whose path has the suffix.
func (m *team) requestsTo(suffix string) (count int) {
	for _, request := range m.hub.Requests() {
		if strings.HasSuffix(request.Path, suffix) {
			count++
		}
	}
	return count
}

func (m *team) userOf(login string) store.User {
	user, err := m.Store.UserOf(m.t.Context(), task.Person{ID: m.hub.AddUser(login).ID, Login: login})
	require.NoError(m.t, err)
	return user
}

func TestAPublicRepositoryGrantsNothing(t *testing.T) {
	m := newTeam(t)
	open, err := m.hub.AddRepo(githubtest.RepoConfig{
		Name: "acme/open", Public: true, Files: map[string]string{"README.md": "Hello"},
	})
	require.NoError(t, err)
	m.hub.Apps()[0].Install(open)
	require.Equal(t, http.StatusCreated, m.api("POST", "/api/repos", `{"name": "acme/open"}`).status)
	log := "/api/agents/tasks/" + m.submitTo(open.Name, "Fix the cart").ID + "/events"

	stranger := m.anotherBrowser()
	refused := stranger.do("GET", m.consent(stranger, "stranger"), "")
	assert.Equal(t, http.StatusForbidden, refused.status)
	assert.Contains(t, refused.body, "public repository is not enough")
	users, err := m.Store.Users(t.Context())
	require.NoError(t, err)
	assert.Len(t, users, 1, "only the built-in admin")

	m.Access.PermissionLife = time.Nanosecond
	ada := m.member("ada", githubtest.Read)
	bearer := "Bearer " + ada.createToken("script")
	status := func(path string) int { return ada.do("GET", path, "", "Authorization", bearer).status }
	for _, state := range []string{"with her GitHub token", "without it"} {
		m.shop.Grant("ada", githubtest.Read)
		assert.Equal(t, http.StatusNotFound, status(log), state)
		assert.NotContains(t, ada.page("/"), "Fix the cart", state)
		open.Grant("ada", githubtest.Read)
		assert.Equal(t, http.StatusOK, status(log), state)
		assert.Contains(t, ada.page("/"), "Fix the cart", state)

		open.Grant("ada", githubtest.None)
		m.shop.Grant("ada", githubtest.None)
		assert.Equal(t, http.StatusNotFound, status(log), state)
		assert.Equal(t, http.StatusForbidden, status("/api/models"), state)
		assert.Equal(t, http.StatusForbidden, ada.post("/account", url.Values{"name": {"more"}}).status, state)
		m.hub.Apps()[0].RevokeAuthorization(m.hub.AddUser("ada"))
	}
	assert.Equal(t, http.StatusSeeOther, ada.post("/logout", nil).status)
}

func TestRepositoriesAreListedWithThePersonsOwnToken(t *testing.T) {
	m := newTeam(t)
	m.hub.SetPageLimit(1)
	m.addRepo("acme/cart").Grant("ada", githubtest.Write)
	assert.Regexp(t, `acme/cart.*acme/shop`, m.member("ada", githubtest.Read).page("/api/repos"))
	assert.Zero(t, m.requestsTo("/permission"))

	// Her token does not reach a repository in which only the machine user acts.
	_, err := m.hub.AddRepo(githubtest.RepoConfig{
		Name: "other/tool", Files: map[string]string{"README.md": "Hello"},
		Access: map[string]githubtest.Permission{"bot": githubtest.Write, "bob": githubtest.Read},
	})
	require.NoError(t, err)
	m.post("/settings/github", url.Values{"url": {m.hub.URL}, "token": {m.hub.AddUser("bot").Token}})
	require.Equal(t, http.StatusCreated, m.api("POST", "/api/repos", `{"name": "other/tool"}`).status)
	bob := m.member("bob", githubtest.None)
	assert.Contains(t, bob.page("/api/repos"), "other/tool")
	m.post("/settings/remove-github-app", nil)
	assert.Contains(t, bob.page("/api/repos"), "other/tool")
}

func TestAnOutageIsNeverReportedAsNoAccess(t *testing.T) {
	m := newTeam(t)
	m.Access.PermissionLife = time.Nanosecond
	ada := m.member("ada", githubtest.Write)
	p := m.propose(ada, repoName, map[string]string{"cart.go": "fixed"})
	p.act(m.member("bob", githubtest.Write), "approve", http.StatusOK, "")
	m.hub.Inject(githubtest.Fault{Status: http.StatusBadGateway, Times: githubtest.Always})

	for _, path := range []string{"/", "/tasks/" + p.ID} {
		assert.Regexp(t, `(?s)GitHub cannot be reached.*Fix the cart`, ada.page(path))
	}
	listed := ada.call("GET", "/api/agents/tasks", "")
	assert.Contains(t, listed.body, p.ID)
	assert.Equal(t, "unreachable", listed.header.Get("X-Handoff-Access"))
	assert.Contains(t, ada.page("/api/insights"), `"tasks":1`)
	assert.NotContains(t, m.page("/tasks/"+p.ID), "no longer have write access")
	assert.Contains(t, m.page(p.api()+"/review"), `"needs_approval":false,"approvals_unconfirmed":true`)
	p.act(ada, "merge", http.StatusServiceUnavailable, "GitHub cannot be reached")
	_, err := m.Access.Check(t.Context(), m.userOf("ada"), access.InRepository(repoName, store.Writer))
	require.ErrorIs(t, err, access.ErrUnreachable)
	assert.False(t, access.IsRefusal(err))

	m.Access.ForgetPermissions("")
	for _, path := range []string{"/", "/insights", "/api/agents/tasks", p.api()} {
		got := ada.call("GET", path, "")
		assert.Equal(t, http.StatusServiceUnavailable, got.status, path)
		assert.Contains(t, got.body, "GitHub cannot be reached", path)
	}
	m.hub.ClearFaults()
	assert.Contains(t, ada.page("/"), "Fix the cart")
}

func TestTwoNodesRefreshATokenOnce(t *testing.T) {
	m := newTeam(t)
	m.member("ada", githubtest.Write)
	ada := m.userOf("ada")
	m.hub.ExpireUserTokens()
	const exchange = "/login/oauth/access_token"
	before := m.requestsTo(exchange)
	// Both nodes find that the token has expired before either can refresh it.
	var refused, nodes sync.WaitGroup
	refused.Add(2)
	m.hub.Inject(githubtest.Fault{Path: "/user/installations", Times: 2, After: true, Do: func() {
		refused.Done()
		refused.Wait()
	}})
	for range 2 {
		nodes.Go(func() {
			accessible, err := app.New(m.Store, m.Settings.Env).Access.Accessible(t.Context(), ada)
			assert.NoError(t, err)
			assert.Len(t, accessible, 1)
		})
	}
	nodes.Wait()
	assert.Equal(t, before+1, m.requestsTo(exchange))
	assert.Zero(t, m.requestsTo("/permission"), "neither had to do without the token")
}

func TestAPublicAppIgnoresStrangers(t *testing.T) {
	m := &team{site: newBareSite(t), hub: startHub(t)}
	m.signIn()
	form := url.Values{"url": {m.hub.URL}, "public": {"on"}}
	assert.Contains(t, m.post("/settings/github-app", form).body, "Name at least one owner")
	form.Set("organization", "Acme")
	assert.Contains(t, m.post("/settings/github-app", form).body, `&#34;public&#34;:true`)
	m.do("GET", m.confirmApp(m.hub, form), "")
	m.api("PUT", "/api/policy", `{"agent": "enabled"}`)
	theirs, err := m.hub.AddRepo(githubtest.RepoConfig{Name: "eve/tool", Files: map[string]string{"README.md": "Hi"}})
	require.NoError(t, err)
	m.hub.Apps()[0].Install(theirs)
	m.Settings.Env.GitHub.WebhookSecret = "secret"

	// reach reports whether eve can sign in, and whether her repository is polled, usable and heard from.
	reach := func() []bool {
		eve := m.anotherBrowser()
		signedIn := eve.do("GET", m.consent(eve, "eve"), "").status == http.StatusSeeOther
		client, err := m.Settings.GitHubClient(t.Context())
		require.NoError(t, err)
		polled, err := client.ReachableRepositories(t.Context())
		require.NoError(t, err)
		_, unusable := m.Repositories.FindEnabled(t.Context(), theirs.Name)
		body := fmt.Sprintf(`{"installation": {"id": 1}, "issue": {"number": 1},
			"repository": {"full_name": "eve/tool", "owner": {"id": %d}}}`, m.hub.AddUser("eve").ID)
		m.do("POST", "/webhooks/github", body, "Content-Type", "application/json", "X-GitHub-Event", "issues",
			"X-Hub-Signature-256", githubtest.Sign("secret", []byte(body)))
		_, unheard := m.Store.Claim(t.Context(), store.Job{Kind: store.IssueSyncJob, Subject: "eve/tool#1"}, time.Hour)
		return []bool{signedIn, len(polled) > 0, unusable == nil, unheard == nil}
	}
	assert.Equal(t, []bool{false, false, false, false}, reach())

	const path = "/api/github/allowed-owners"
	assert.Equal(t, http.StatusUnprocessableEntity, m.api("PUT", path, `{"owners": []}`).status)
	assert.Contains(t, m.post("/settings/allowed-owners", url.Values{"owners": {"eve/tool"}}).body, "name alone")
	m.post("/settings/allowed-owners", url.Values{"owners": {"@Eve, acme acme"}})
	assert.JSONEq(t, `{"owners": ["acme", "eve"]}`, m.page(path))
	assert.Equal(t, []bool{true, true, true, true}, reach())
}

func TestAccessToARepositoryThatTookANameOpensNothingOfTheFormerOne(t *testing.T) {
	m := newTeam(t)
	m.member("ada", githubtest.Write)
	identity := store.Identity{Name: repoName, GitHubURL: m.hub.URL, GitHubID: m.shop.ID()}
	require.NoError(t, m.Store.Identify(t.Context(), identity, repoName))
	require.NoError(t, m.shop.Rename(repoName+"-old"))
	access := map[string]githubtest.Permission{"eve": githubtest.Admin}
	taker, err := m.hub.AddRepo(githubtest.RepoConfig{Name: repoName, NoGit: true, Access: access})
	require.NoError(t, err)
	m.hub.Apps()[0].Install(taker)

	eve := m.anotherBrowser()
	assert.Equal(t, http.StatusForbidden, eve.do("GET", m.consent(eve, "eve"), "").status)
}
