package github_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/github"
	"github.com/handoff/handoff/internal/github/githubtest"
)

const verifier = "a-secret-of-at-least-forty-three-characters-in-all"

// browse does as a browser would, short of following a redirect. It returns the page or the redirect.
func browse(t *testing.T, address string, form url.Values) (page string, next *url.URL) {
	t.Helper()
	browser := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	resp, err := browser.PostForm(address, form)
	require.NoError(t, err)
	defer resp.Body.Close()
	page = string(must(io.ReadAll(resp.Body)))
	require.Less(t, resp.StatusCode, http.StatusBadRequest, page)
	return page, must(url.Parse(resp.Header.Get("Location")))
}

func TestFromManifestToSignIn(t *testing.T) {
	w := newWorld(t)
	ctx := t.Context()
	deliveries := make(chan *http.Request, 10)
	handoff := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		kept := r.Clone(ctx)
		kept.Body = io.NopCloser(strings.NewReader(string(must(io.ReadAll(r.Body)))))
		deliveries <- kept
	}))
	defer handoff.Close()

	action, manifest := w.client.ManifestForm("acme", "Acme Handoff", handoff.URL+"/", "st&te", true)
	page, _ := browse(t, action, url.Values{"manifest": {string(manifest)}})
	assert.Contains(t, page, "Create GitHub App</button>")
	back := must(url.Parse(must(w.server.SubmitManifest(action, manifest))))
	assert.Equal(t, []string{"/settings/github/app/callback", "st&te"}, []string{back.Path, back.Query().Get("state")})
	app := must(w.client.ConvertManifest(ctx, back.Query().Get("code")))
	_, err := w.client.ConvertManifest(ctx, back.Query().Get("code"))
	assert.Contains(t, fault.Explain(err), "Create the App again")

	client := must(github.New(github.Config{WebURL: w.server.URL, App: &app}))
	w.openIssue() // Before the installation, so the App hears nothing of it.
	browse(t, client.InstallURL(), url.Values{"choice": {repoName}})
	assert.Equal(t, "acme-handoff[bot]", must(client.Actor(ctx, repoName)).Login)
	w.openIssue()
	for _, event := range []string{"installation", "issues"} {
		delivered := <-deliveries
		assert.Equal(t, "/webhooks/github", delivered.URL.Path)
		assert.Equal(t, event, must(github.ReadWebhook(delivered, app.WebhookSecret)).Event)
	}
	require.NoError(t, w.server.Settle(ctx))

	redirect := handoff.URL + "/login/github/callback"
	page, _ = browse(t, client.AuthorizeURL(redirect, "state", verifier), nil)
	assert.Contains(t, page, ">alice</button>")
	_, back = browse(t, client.AuthorizeURL(redirect, "state", verifier), url.Values{"choice": {"alice"}})
	user, token, err := client.SignIn(ctx, redirect, back.Query().Get("code"), verifier)
	require.NoError(t, err)
	assert.Equal(t, github.User{ID: w.alice.ID, Login: "alice", Name: "alice"}, user)
	assert.Regexp(t, "^ghu_.* ghr_", token.Access+" "+token.Refresh)
	assert.WithinDuration(t, time.Now().Add(8*time.Hour), token.Expires, time.Minute)
}

func TestASignInNeedsItsOwnCodeAndVerifier(t *testing.T) {
	const redirect = "http://127.0.0.1/back"
	w := newWorld(t)
	_, _, err := w.client.SignIn(t.Context(), redirect, "code", verifier)
	require.ErrorIs(t, err, github.ErrNoApp)

	w.withApp(w.bot.Token).AddCallbackURL(redirect)
	code := func() string {
		return must(
			url.Parse(must(w.server.Authorize(w.alice, w.client.AuthorizeURL(redirect, "state", verifier)))),
		).Query().
			Get("code")
	}
	used := code()
	_, _, err = w.client.SignIn(t.Context(), redirect, used, verifier)
	require.NoError(t, err)
	w.server.Inject(githubtest.Fault{Path: "/user", Status: http.StatusUnauthorized})
	for _, given := range [][2]string{{used, verifier}, {code(), "another"}, {code(), verifier}} {
		_, _, err = w.client.SignIn(t.Context(), redirect, given[0], given[1])
		requireKind(t, fault.Deterministic, err)
		assert.Equal(t, "Sign in again.", fault.Of(err).Fix)
		assert.False(t, fault.Of(err).Widespread)
	}
}

func TestAReusedLoginInheritsNothing(t *testing.T) {
	w := newWorld(t)
	of := func(u githubtest.User) github.Permission {
		return must(w.client.PermissionOf(t.Context(), repoName, account(u)))
	}
	reader := w.server.AddUser("reader")
	assert.Equal(t, []github.Permission{github.PermissionAdmin, github.PermissionRead},
		[]github.Permission{of(w.alice), of(reader)})
	w.server.RenameUser(reader, "formerly")
	w.repo.Grant("reader", githubtest.Admin)
	assert.Equal(t, github.PermissionAdmin, must(w.client.Permission(t.Context(), repoName, "reader")))
	assert.Equal(t, github.PermissionNone, of(reader))
}
