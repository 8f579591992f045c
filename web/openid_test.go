package web_test

import (
	"cmp"
	"crypto/rand"
	"crypto/rsa"
	"encoding/base64"
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/oauth2"

	"github.com/handoff/handoff/internal/store/storetest"
)

const clientSecret = "the-client-secret"

// identityProvider is an OpenID Connect provider that checks the client's secret and the PKCE verifier.
type identityProvider struct {
	*httptest.Server
	key *rsa.PrivateKey
	// grants holds a *grant for each code.
	grants sync.Map
	// refreshes makes it give refresh tokens, each of which works once. They are kept in grants.
	refreshes, isDown atomic.Bool
}

type grant struct {
	challenge string
	// The ID token has inToken, and the user info endpoint has inUserInfo.
	inToken, inUserInfo jwt.MapClaims
}

func startIdentityProvider(t *testing.T) *identityProvider {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	require.NoError(t, err)
	p := &identityProvider{key: key}
	p.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		status, body := p.answer(r)
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		_ = json.NewEncoder(w).Encode(body)
	}))
	t.Cleanup(p.Close)
	return p
}

func (p *identityProvider) answer(r *http.Request) (int, map[string]any) {
	code := cmp.Or(r.FormValue("code"), strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))
	stored, _ := p.grants.Load(code)
	if p.isDown.Load() {
		return http.StatusBadGateway, nil
	}
	switch r.URL.Path {
	case "/.well-known/openid-configuration":
		return http.StatusOK, map[string]any{
			"issuer": p.URL, "authorization_endpoint": p.URL + "/authorize", "token_endpoint": p.URL + "/token",
			"jwks_uri": p.URL + "/keys", "userinfo_endpoint": p.URL + "/userinfo",
		}
	case "/keys":
		modulus := base64.RawURLEncoding.EncodeToString(p.key.N.Bytes())
		return http.StatusOK, map[string]any{"keys": []any{map[string]any{"kty": "RSA", "n": modulus, "e": "AQAB"}}}
	case "/userinfo":
		return http.StatusOK, stored.(*grant).inUserInfo
	}
	g, valid := stored.(*grant)
	valid = valid && oauth2.S256ChallengeFromVerifier(r.FormValue("code_verifier")) == g.challenge
	isAuthenticated := r.FormValue("client_secret") == clientSecret
	if isAuthenticated && r.FormValue("grant_type") == "refresh_token" {
		stored, _ = p.grants.LoadAndDelete(r.FormValue("refresh_token"))
		g, valid = stored.(*grant)
	}
	if !valid || !isAuthenticated {
		return http.StatusBadRequest, map[string]any{"error": "invalid_grant"}
	}
	signed, _ := jwt.NewWithClaims(jwt.SigningMethodRS256, g.inToken).SignedString(p.key)
	tokens := map[string]any{"access_token": p.issue(g), "token_type": "Bearer", "id_token": signed}
	if p.refreshes.Load() {
		tokens["refresh_token"] = p.issue(g)
	}
	return http.StatusOK, tokens
}

func (p *identityProvider) issue(g *grant) string {
	token := rand.Text()
	p.grants.Store(token, g)
	return token
}

// moveTo puts everyone in one group.
func (p *identityProvider) moveTo(group string) {
	p.grants.Range(func(token, stored any) bool {
		g := *stored.(*grant)
		g.inToken = maps.Clone(g.inToken)
		g.inToken["groups"] = group
		p.grants.Store(token, &g)
		return true
	})
}

// consent begins a sign-in in the browser, and returns the path to which the provider sends it back.
func (p *identityProvider) consent(browser *site, inToken, inUserInfo jwt.MapClaims) string {
	asked, err := url.Parse(browser.do("GET", "/login/openid", "").header.Get("Location"))
	require.NoError(browser.t, err)
	query := asked.Query()
	g := &grant{
		challenge:  query.Get("code_challenge"),
		inUserInfo: jwt.MapClaims{"sub": "grace"},
		inToken: jwt.MapClaims{
			"iss":   p.URL,
			"aud":   query.Get("client_id"),
			"nonce": query.Get("nonce"),
			"exp":   time.Now().Add(time.Hour).Unix(),
			"sub":   "grace",
			"name":  "Grace <Hopper>",
			"email": "grace@example.com",
		},
	}
	maps.Copy(g.inToken, inToken)
	maps.Copy(g.inUserInfo, inUserInfo)
	code := p.issue(g)
	return strings.TrimPrefix(query.Get("redirect_uri"), browser.url) + "?code=" + code + "&state=" + query.Get("state")
}

func (m *team) connect(p *identityProvider, claim string) {
	saved := m.post("/settings/sign-in?do=provider", url.Values{
		"issuer": {p.URL}, "client_id": {"handoff"}, "client_secret": {clientSecret}, "groups_claim": {claim},
	})
	require.Equal(m.t, http.StatusSeeOther, saved.status, saved.body)
	given := m.api("POST", "/api/openid/groups", `{"group": "Web team", "role": "write", "repository": "acme/plain"}`)
	require.Equal(m.t, http.StatusOK, given.status, given.body)
}

func TestGroupsAtAnOpenIDProviderDecideRoles(t *testing.T) {
	storetest.Each(t, func(t *testing.T, backend storetest.Backend) {
		m := newTeamOn(t, backend.Database)
		p := startIdentityProvider(t)
		m.connect(p, "")
		grace := m.anotherBrowser()
		assert.Contains(t, grace.page("/login"), "Sign in with 127.0.0.1")
		grace.signInAt("GET", p.consent(grace, jwt.MapClaims{"groups": []string{"Web team", "ops"}}, nil))
		assert.Contains(t, grace.page("/api/user"), `"name":"Grace Hopper","email":"grace@example.com"`)
		assert.Equal(t, plainRepoName, grace.find(`"name":"([^"]+)"`, grace.page("/api/repos")))
		require.NoError(t, m.Store.RenameRepository(t.Context(), plainRepoName, "acme/renamed"))
		assert.Contains(t, grace.page("/api/user"), `"roles":{"acme/renamed":"write"}`)

		m.api("POST", "/api/openid/groups", `{"group": "ops", "role": "handoff-admin"}`)
		grace.page("/settings/people")
		m.api("DELETE", "/api/openid/groups?group=ops&role=handoff-admin", "")
		assert.Equal(t, http.StatusForbidden, grace.do("GET", "/settings/people", "").status)

		m.api("PUT", "/api/openid", `{"issuer": "`+p.URL+`", "client_id": "handoff", "label": "Acme"}`)
		token := grace.createToken("laptop")
		again := m.anotherBrowser()
		refused := again.do("GET", p.consent(again, jwt.MapClaims{"groups": "sales"}, nil), "")
		assert.Contains(t, refused.body, "None of your groups has a role", "the secret was kept")
		assert.Equal(t, http.StatusForbidden, grace.call("GET", "/api/repos", "").status)
		assert.Equal(t, http.StatusForbidden, m.callWith(token, "GET", "/api/repos", "").status)

		for _, path := range []string{"/settings/sign-in", "/api/openid", "/api/audit"} {
			assert.NotContains(t, m.page(path), clientSecret)
		}
	})
}

// ageConfirmation makes it some time since the provider last vouched for the newest person.
func (m *team) ageConfirmation(age time.Duration) {
	users, err := m.Store.Users(m.t.Context())
	require.NoError(m.t, err)
	user := users[len(users)-1]
	var token string
	if user.RefreshToken != "" {
		token, err = m.Store.BeginRenewal(m.t.Context(), user, time.Minute)
		require.NoError(m.t, err)
	}
	user.ConfirmedAt = time.Now().Add(-age).UnixMilli()
	require.NoError(m.t, m.Store.EndRenewal(m.t.Context(), user, token))
}

func TestAccessEndsWhenTheOpenIDProviderEndsIt(t *testing.T) {
	storetest.Each(t, func(t *testing.T, backend storetest.Backend) {
		m := newTeamOn(t, backend.Database)
		p := startIdentityProvider(t)
		m.connect(p, "")
		grace := m.anotherBrowser()
		signIn := func() { grace.signInAt("GET", p.consent(grace, jwt.MapClaims{"groups": "Web team"}, nil)) }
		signIn()
		token := grace.createToken("laptop")
		// Each call uses new nodes, which have cached nothing.
		assertStatusAfter := func(age time.Duration, status int) {
			t.Helper()
			m.ageConfirmation(age)
			var calls sync.WaitGroup
			for _, node := range []*site{newSiteOn(t, backend.Database), newSiteOn(t, backend.Database)} {
				for range 2 {
					calls.Go(func() { assert.Equal(t, status, node.callWith(token, "GET", "/api/user", "").status) })
				}
			}
			calls.Wait()
		}
		assertStatusAfter(23*time.Hour, http.StatusOK)
		assertStatusAfter(25*time.Hour, http.StatusUnauthorized)

		p.refreshes.Store(true)
		signIn()
		assertStatusAfter(1000*time.Hour, http.StatusOK)
		p.isDown.Store(true)
		assertStatusAfter(2*time.Minute, http.StatusOK)
		assertStatusAfter(16*time.Minute, http.StatusServiceUnavailable)
		grace.page("/login")
		p.isDown.Store(false)
		p.moveTo("sales")
		assertStatusAfter(time.Minute, http.StatusForbidden)
		p.moveTo("Web team")
		assertStatusAfter(time.Minute, http.StatusOK)
		p.grants.Clear()
		assertStatusAfter(time.Minute, http.StatusUnauthorized)
		assert.Contains(t, grace.do("GET", "/", "").body, "Sign in again")
	})
}

func TestAnAutomationStopsWhenTheOpenIDProviderEndsItsOwnersAccess(t *testing.T) {
	m := newTeam(t)
	p := startIdentityProvider(t)
	m.connect(p, "")
	grace := m.anotherBrowser()
	signIn := func() { grace.signInAt("GET", p.consent(grace, jwt.MapClaims{"groups": "Web team"}, nil)) }
	signIn()
	m.api("POST", "/api/openid/groups", `{"group": "Web team", "role": "admin"}`)
	added := m.callWith(grace.createToken("laptop"), "POST", "/api/repos/"+plainRepoName+"/automations",
		`{"name": "Tidy", "prompt": "Tidy up", "cron": "0 9 1 1 *"}`)
	require.Equal(t, http.StatusCreated, added.status, added.body)
	id := decode[struct{ ID string }](t, added.body).ID

	m.ageConfirmation(1000 * time.Hour)
	assert.Empty(t, m.fire(id).Skipped, "a provider that cannot be asked has refused nobody")

	p.refreshes.Store(true)
	signIn()
	p.grants.Clear()
	m.ageConfirmation(time.Hour)
	assert.Contains(t, m.fire(id).Skipped, "The sign-in of Grace Hopper, who saved it, has ended")
}

func TestAnOpenIDSignInIsRefusedUnlessEverythingFits(t *testing.T) {
	m := newTeam(t)
	p := startIdentityProvider(t)
	m.connect(p, "realm.roles")
	inTeam := jwt.MapClaims{"realm": map[string]any{"roles": []string{"Web team"}}}
	for cause, claims := range map[string][2]jwt.MapClaims{
		"expected audience":    {{"aud": "another"}, inTeam},
		"different provider":   {{"iss": "https://other.test"}, inTeam},
		"expired":              {{"exp": 1}, inTeam},
		"not for this sign-in": {{"nonce": "replayed"}, inTeam},
		"another person":       {{"sub": "someone"}, inTeam},
		"named no group":       {{"groups": "Web team"}, nil},
	} {
		browser := m.anotherBrowser()
		assert.Contains(t, browser.do("GET", p.consent(browser, claims[0], claims[1]), "").body, cause)
	}
	assert.Contains(t, m.anotherBrowser().do("GET", p.consent(m.anotherBrowser(), inTeam, nil), "").body,
		"did not begin in this browser")
	assert.NotContains(t, m.page("/api/people"), "Grace")

	grace := m.anotherBrowser()
	grace.signInAt("GET", p.consent(grace, jwt.MapClaims{"email_verified": false}, inTeam))
	assert.NotContains(t, grace.page("/api/user"), "grace@example.com")
	assert.Contains(
		t,
		m.api("PUT", "/api/openid", `{"issuer": "http://login.test", "client_id": "a"}`).body,
		"https://",
	)
	other := startIdentityProvider(t)
	assert.Contains(t, m.api("PUT", "/api/openid", `{"issuer": "`+other.URL+`", "client_id": "a"}`).body, `"groups":[]`)
	assert.Equal(t, http.StatusForbidden, grace.call("GET", "/api/repos", "").status)
}
