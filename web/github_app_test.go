package web_test

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/github/githubtest"
)

func TestTheAppIsCreatedFromAManifest(t *testing.T) {
	s := newBareSite(t)
	hub := startHub(t)
	s.signIn()
	assert.Contains(t, s.anotherBrowser().do("GET", "/login/github", "").body, "needs the GitHub App")
	assert.Equal(t, http.StatusUnprocessableEntity, s.do("GET", "/settings/github/app/callback?code=x", "").status)

	back := s.confirmApp(hub, url.Values{"url": {hub.URL}, "name": {"Acme Handoff"}})
	assert.Equal(t, http.StatusUnprocessableEntity,
		s.do("GET", strings.Replace(back, "state=", "state=x", 1), "").status)
	assert.Equal(t, "/setup?saved=github-app#github-app", s.do("GET", back, "").header.Get("Location"))
	assert.Equal(t, http.StatusUnprocessableEntity, s.do("GET", back, "").status, "it works once")

	app := hub.Apps()[0]
	page := s.page("/setup")
	assert.Contains(t, page, "acme-handoff/installations/new")
	assert.NotContains(t, page, app.ClientSecret)
	mask, err := s.Settings.InstanceMasker(t.Context())
	require.NoError(t, err)
	for _, secret := range []string{app.ClientSecret, app.PrivateKey} {
		assert.NotContains(t, mask("It is "+secret), secret)
	}

	s.post("/settings/github", url.Values{"url": {hub.URL}, "token": {hub.AddUser("bot").Token}})
	connection, err := s.Settings.GitHub(t.Context())
	require.NoError(t, err)
	assert.True(t, connection.App != nil && connection.Token != "", "a machine user joins the App")
	assert.Contains(t, s.post("/settings/github-app", nil).body, "already has a GitHub App")
	s.post("/settings/remove-github-app", nil)
	assert.NotContains(t, s.anotherBrowser().page("/login"), "Sign in with GitHub")
}

// Starting the flow sends no request, so these hosts are only text.
func TestTheManifestFitsBothHosts(t *testing.T) {
	s := newBareSite(t)
	s.signIn()
	for _, c := range []struct {
		github, public string
		webhook        bool
	}{
		{"https://github.com", "http://handoff.example.com", true},
		{"https://github.com", "http://localhost:8080", false},
		{"https://github.com", "http://handoff", false},
		{"https://acme.ghe.com", "http://10.1.2.3", false},
		{"https://git.example.com", "http://10.1.2.3", true},
		{"https://git.example.com", "http://[::1]:8080", false},
	} {
		s.Settings.Env.PublicURL = c.public
		got := s.post("/settings/github-app", url.Values{"url": {c.github}, "organization": {"acme"}})
		assert.Contains(t, got.header.Get("Content-Security-Policy"), "form-action 'self' https: "+c.github+";")
		assert.Contains(t, got.body, c.github+"/organizations/acme/settings/apps/new?state=")
		assert.Equal(t, c.webhook, strings.Contains(got.body, "hook_attributes"), c)
	}
	assert.Contains(t, s.post("/settings/github-app", url.Values{"organization": {"acme/shop"}}).body, "name alone")
	assert.Contains(t, s.post("/settings/github-app", url.Values{"url": {"github"}}).body, "not an https:// URL")
}

func TestCopilotSettingsAreImported(t *testing.T) {
	m := newTeam(t)
	path := "/api/repos/" + repoName + "/import-copilot-settings"
	assert.Contains(t, m.api("POST", path, "").body, "does not offer")
	assert.Contains(t, m.api("POST", "/api/repos/"+plainRepoName+"/import-copilot-settings", "").body, "plain git")

	m.shop.SetCopilot(githubtest.Copilot{
		MCPConfiguration: []byte(
			`{"mcpServers": {"wiki": {"type": "http", "url": "https://wiki.example/mcp", "tools": ["*"]}}}`,
		),
		CustomAllowlist: []string{"packages.example"},
		DisabledTools:   []string{"codeql"},
	})
	assert.Contains(t, m.api("POST", path, "").body, "does not offer", "the manifest does not ask for that permission")
	m.shop.Grant("bot", githubtest.Admin)
	m.post("/settings/github", url.Values{"token": {m.hub.AddUser("bot").Token}})
	assert.Regexp(t, `wiki\.example.*"custom_allowlist":\["packages\.example"\]`, m.api("POST", path, "").body)
	assert.Contains(t, m.page("/api/repos/"+repoName), `"codeql":false,"copilot_code_review":true`)
	assert.False(t, m.rulesInForce()[0].ByAdmin, "an admin who imports a rule did not write it")
	assert.Contains(t, m.post("/settings/repos/"+repoName+"/mcp?do=import", nil).body, "The import is done")
}
