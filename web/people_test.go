package web_test

import (
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/github/githubtest"
	"github.com/handoff/handoff/internal/store/storetest"
)

func (m *team) newestPerson() url.Values {
	users, err := m.Store.Users(m.t.Context())
	require.NoError(m.t, err)
	return url.Values{"id": {strconv.FormatInt(users[len(users)-1].ID, 10)}}
}

func TestSignInWithGitHubBelongsToOneBrowser(t *testing.T) {
	m := newTeam(t)
	m.shop.Grant("ada", githubtest.Read)
	ada := m.anotherBrowser()
	other := m.anotherBrowser()
	assert.Contains(t, ada.page("/login"), "Sign in with GitHub")
	back := m.consent(ada, "ada")
	assert.Equal(t, http.StatusForbidden, other.do("GET", back, "").status, "no sign-in was begun there")

	state := m.find(`state=(\w+)`, m.consent(other, "grace"))
	assert.Contains(t,
		other.do("GET", "/login/github/callback?state="+state+"&code="+m.find(`code=(\w+)`, back), "").body,
		"GitHub refused the sign-in", "the verifier is another browser's")

	ada.signInAt("GET", m.consent(ada, "ada"))
	assert.Contains(t, ada.page("/account"), "@ada on GitHub")
}

func TestAGitHubPersonIsTheRequester(t *testing.T) {
	storetest.Each(t, func(t *testing.T, backend storetest.Backend) {
		m := newTeamOn(t, backend.Database)
		m.submitTo(repoName, "The admin's")
		m.member("ada", githubtest.Write)
		ada := m.member("ada", githubtest.Write)
		account := m.hub.AddUser("ada")
		created, err := m.Store.Task(t.Context(),
			decode[struct{ ID string }](t, ada.call("POST", submitPath, `{"prompt": "Fix it"}`).body).ID)
		require.NoError(t, err)
		assert.Equal(t, "ada", created.Requester.Login)
		assert.Equal(t, fmt.Sprintf("%d+ada@users.noreply.127.0.0.1", account.ID), created.Requester.Email)

		listed := ada.page(fmt.Sprintf("/api/agents/tasks?creator_id=%d", account.ID))
		assert.Contains(t, listed, created.ID)
		assert.Contains(t, listed, `"total_active_count":1`)
		assert.Equal(t, 1, strings.Count(m.page("/settings/people"), "@ada on GitHub"), "two sign-ins are one person")
	})
}

func TestAnInvitationWorksOnceAndCanBeReplaced(t *testing.T) {
	m := newTeam(t)
	first := m.invite("Grace", "read")
	second := m.find(`id="invitation"[^>]*>([^<]+)`, m.post("/settings/people?do=link", m.newestPerson()).body)
	grace := m.anotherBrowser()
	grace.signInAt("POST", second)
	for _, spent := range []string{first, second} {
		assert.Contains(t, m.anotherBrowser().do("POST", strings.TrimPrefix(spent, m.url), "").body,
			"has been used or has expired")
	}

	assert.Contains(t, grace.page("/api/repos"), `"role":"read"`)
	change := m.newestPerson()
	change.Set("role:"+plainRepoName, "write")
	m.post("/settings/people?do=access", change)
	assert.Contains(t, grace.page("/api/repos"), `"role":"write"`)
	change.Set("is_admin", "on")
	m.post("/settings/people?do=access", change)
	grace.page("/settings/people")
}

func TestPeopleRefusals(t *testing.T) {
	m := newTeam(t)
	for form, cause := range map[string]string{
		"do=invite&role:acme/plain=read":             "Enter a name",
		"do=invite&name=Grace&role:acme/plain=none":  "at least one repository",
		"do=invite&name=Grace&role:acme/shop=admin":  "not a plain git repository",
		"do=invite&name=Grace&is_admin=on&email=foo": "Enter an email address",
		"do=remove&id=1": "cannot be changed or removed",
		"do=access&id=1": "cannot be changed or removed",
		"do=link&id=99":  "not found",
	} {
		values, err := url.ParseQuery(form)
		require.NoError(t, err)
		assert.Contains(t, m.post("/settings/people?do="+values.Get("do"), values).body, cause)
	}
	assert.Equal(t, "1", m.newestPerson().Get("id"))
}

func TestTokensActAsTheirOwnerUntilRevokedOrRemoved(t *testing.T) {
	storetest.Each(t, func(t *testing.T, backend storetest.Backend) {
		m := newTeamOn(t, backend.Database)
		grace := m.guest("Grace", "read")
		status := func(token, method, path string) int {
			return m.anotherBrowser().do(method, path, `{"prompt": "Fix it"}`, "Authorization", "Bearer "+token).status
		}
		token := grace.createToken("laptop")
		account := grace.page("/account")
		assert.NotContains(t, account, token)
		assert.Contains(t, account, "Never used")
		assert.Equal(t, http.StatusOK, status(token, "GET", "/api/repos/"+plainRepoName))
		assert.Equal(t, http.StatusForbidden, status(token, "POST", "/api/agents/repos/"+plainRepoName+"/tasks"))
		assert.Equal(t, http.StatusNotFound, status(token, "GET", "/api/repos/"+repoName))
		assert.Equal(t, http.StatusUnauthorized, status(token, "POST", "/account"), "a token opens no page")
		assert.Contains(t, grace.page("/account"), "Last used")

		revoke := url.Values{"id": {m.find(`name="id" value="(\w+)"`, account)}}
		assert.Equal(t, http.StatusUnauthorized, status(revoke.Get("id"), "GET", "/api/repos"),
			"what is stored is no token")
		assert.Equal(t, http.StatusNotFound, m.post("/account?do=revoke", revoke).status, "it is someone else's")
		assert.Equal(t, http.StatusSeeOther, grace.post("/account?do=revoke", revoke).status)
		assert.Equal(t, http.StatusUnauthorized, status(token, "GET", "/api/repos"))

		token = grace.createToken("desktop")
		require.Equal(t, http.StatusSeeOther, m.post("/settings/people?do=remove", m.newestPerson()).status)
		assert.Equal(t, http.StatusUnauthorized, status(token, "GET", "/api/repos"))
		assert.Equal(t, "/login", grace.do("GET", "/", "").header.Get("Location"))
	})
}
