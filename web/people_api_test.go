package web_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type apiPerson struct {
	ID      int64
	IsAdmin bool `json:"is_admin"`
	Roles   map[string]string
	Link    string
}

type apiToken struct {
	ID, Token string
	ExpiresAt time.Time `json:"expires_at"`
}

func (s *site) callWith(token, method, path, body string) reply {
	return s.anotherBrowser().do(method, path, body, "Authorization", "Bearer "+token)
}

func TestPeopleByAPI(t *testing.T) {
	m := newTeam(t)
	const invitation = `{"name": "Grace", "roles": {"ACME/plain": "read"}}`
	grace := decode[apiPerson](t, m.api("POST", "/api/people", invitation).body)
	assert.Equal(t, map[string]string{plainRepoName: "read"}, grace.Roles)
	assert.Contains(t, m.api("POST", "/api/people", invitation).body, "Grace already has an account")
	path := fmt.Sprint("/api/people/", grace.ID)
	browser := m.anotherBrowser()
	browser.signInAt("POST", decode[apiPerson](t, m.api("POST", path+"/link", "").body).Link)
	assert.Equal(t, grace.ID, decode[apiPerson](t, browser.page("/api/user")).ID)

	changed := decode[apiPerson](t, m.api("PATCH", path, `{"is_admin": true}`).body)
	assert.Equal(t, apiPerson{ID: grace.ID, IsAdmin: true, Roles: grace.Roles}, changed)
	assert.Contains(t, m.api("PATCH", path, `{"roles": {"acme/plain": "owner"}}`).body, "A role is read")
	changed = decode[apiPerson](t, m.api("PATCH", path, `{"roles": {"acme/PLAIN": "none"}}`).body)
	assert.Equal(t, apiPerson{ID: grace.ID, IsAdmin: true, Roles: map[string]string{}}, changed)

	assert.Equal(t, http.StatusNoContent, m.api("DELETE", path, "").status)
	assert.Equal(t, http.StatusUnauthorized, browser.call("GET", "/api/user", "").status)
	assert.NotContains(t, m.api("GET", "/api/people", "").body, "Grace")
}

func TestATokenExpiresAndCannotProlongItself(t *testing.T) {
	m := newTeam(t)
	usual := decode[apiToken](t, m.api("POST", "/api/tokens", `{"name": "usual"}`).body)
	assert.WithinDuration(t, time.Now().AddDate(0, 0, 90), usual.ExpiresAt, time.Hour)
	for _, days := range []string{"0", "365"} {
		made := m.callWith(usual.Token, "POST", "/api/tokens", `{"name": "next", "expires_in_days": `+days+`}`)
		assert.Equal(t, usual.ExpiresAt, decode[apiToken](t, made.body).ExpiresAt)
	}
	assert.Zero(
		t,
		decode[apiToken](t, m.api("POST", "/api/tokens", `{"name": "a", "expires_in_days": 0}`).body).ExpiresAt,
	)
	assert.Contains(t, m.api("POST", "/api/tokens", `{"name": "a", "expires_in_days": -1}`).body, "Give 1 to")

	expired, _, err := m.Store.IssueAPIToken(t.Context(), instanceAdmin.ID, "expired", time.Now().Add(-time.Second))
	require.NoError(t, err)
	assert.Equal(t, http.StatusUnauthorized, m.callWith(expired, "GET", "/api/repos", "").status)
	listed := m.callWith(usual.Token, "GET", "/api/tokens", "").body
	assert.Equal(t, 4, strings.Count(listed, `"name"`))
	assert.NotContains(t, listed, usual.Token)
	assert.Equal(t, http.StatusNoContent, m.callWith(usual.Token, "DELETE", "/api/tokens/"+usual.ID, "").status)
	assert.Equal(t, http.StatusUnauthorized, m.callWith(usual.Token, "GET", "/api/repos", "").status)
}

func TestAnInvitationOpenedWhileSignedInOffersAChoice(t *testing.T) {
	m := newTeam(t)
	link := strings.TrimPrefix(m.invite("Grace", "read"), m.url)
	offer := m.page(link)
	assert.Contains(t, offer, "Sign in as Grace")
	assert.NotContains(t, offer, "data-submit-at-once")

	grace := m.anotherBrowser()
	grace.signInAt("POST", link)
	assert.Regexp(t, `(?s)has been used.*still signed in`, m.do("GET", link, "").body)
}
