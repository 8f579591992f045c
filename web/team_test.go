package web_test

import (
	"net/http"
	"net/url"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/delegate"
	"github.com/handoff/handoff/internal/github/githubtest"
	"github.com/handoff/handoff/internal/model"
	"github.com/handoff/handoff/internal/settings"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

const plainRepoName = "acme/plain"

// team is a site with a GitHub App and no machine user, in the admin's browser.
type team struct {
	*site
	hub  *githubtest.Server
	shop *githubtest.Repo
}

func newTeam(t *testing.T) *team {
	t.Parallel()
	return newTeamOn(t, filepath.Join(t.TempDir(), "handoff.db"))
}

func newTeamOn(t *testing.T, database string) *team {
	m := &team{site: newSiteOn(t, database), hub: startHub(t)}
	require.NoError(t, m.Settings.SaveModel(t.Context(),
		settings.Model{Config: model.Config{Provider: model.Anthropic, Model: "small", APIKey: modelKey}}))
	m.signIn()
	require.Equal(t, http.StatusSeeOther, m.do("GET", m.confirmApp(m.hub, url.Values{"url": {m.hub.URL}}), "").status)
	m.shop = m.addRepo(repoName)
	_, err := m.Store.SaveRepository(t.Context(), store.Repository{
		Name:          plainRepoName,
		GitURL:        m.shop.Dir,
		Enabled:       true,
		DefaultBranch: "main",
		Rules:         task.Rules{MaxAttempts: 1},
	})
	require.NoError(t, err)
	return m
}

func startHub(t *testing.T) *githubtest.Server {
	hub, err := githubtest.Start(t.TempDir())
	require.NoError(t, err)
	t.Cleanup(hub.Close)
	return hub
}

// confirmApp creates the App on GitHub, and returns the path to which GitHub sends the admin back.
func (s *site) confirmApp(hub *githubtest.Server, form url.Values) string {
	page := s.post("/settings/github-app", form).body
	back, err := hub.SubmitManifest(s.find(`action="(http[^"]+)"`, page),
		[]byte(s.find(`name="manifest" value="([^"]+)"`, page)))
	require.NoError(s.t, err)
	return back[len(s.url):]
}

func (m *team) addRepo(name string) *githubtest.Repo {
	repo, err := m.hub.AddRepo(githubtest.RepoConfig{Name: name, Files: map[string]string{"README.md": "Hello"}})
	require.NoError(m.t, err)
	m.hub.Apps()[0].Install(repo)
	got := m.api("POST", "/api/repos", `{"name": "`+name+`", "baseline": false}`)
	require.Equal(m.t, http.StatusCreated, got.status, got.body)
	return repo
}

// consent begins a sign-in in the browser, and returns the path to which GitHub sends it back.
func (m *team) consent(browser *site, login string) string {
	back, err := m.hub.Authorize(m.hub.AddUser(login), browser.do("GET", "/login/github", "").header.Get("Location"))
	require.NoError(m.t, err)
	return back[len(m.url):]
}

// member returns the browser of someone who has signed in with GitHub, and has the permission on the shop.
func (m *team) member(login string, permission githubtest.Permission) *site {
	m.shop.Grant(login, permission)
	browser := m.anotherBrowser()
	browser.signInAt("GET", m.consent(browser, login))
	return browser
}

// formerMember returns the browser of someone who signed in with GitHub, and has since lost their access to the shop.
func (m *team) formerMember(login string) *site {
	browser := m.member(login, githubtest.Read)
	m.shop.Grant(login, githubtest.None)
	m.Access.ForgetPermissions(repoName)
	return browser
}

func (m *team) invite(name, role string) string {
	return m.find(`id="invitation"[^>]*>([^<]+)`,
		m.post("/settings/people?do=invite", url.Values{"name": {name}, "role:" + plainRepoName: {role}}).body)
}

// guest returns the browser of someone who was invited to the plain git repository.
func (m *team) guest(name, role string) *site {
	browser := m.anotherBrowser()
	browser.signInAt("POST", m.invite(name, role))
	return browser
}

func (s *site) submitTo(repo, prompt string) task.Task {
	admin, err := s.Store.FirstAdmin(s.t.Context())
	require.NoError(s.t, err)
	created, err := s.Tasks.Submit(s.t.Context(), admin, delegate.Submission{Repo: repo, Prompt: prompt})
	require.NoError(s.t, err)
	return created
}

// call uses the API as the person in this browser.
func (s *site) call(method, path, body string) reply {
	return s.do(method, path, body, "X-CSRF-Token", s.csrf)
}

func (s *site) createToken(name string) string {
	return s.find(`HANDOFF_TOKEN=(\w+)`, s.post("/account", url.Values{"name": {name}}).body)
}
