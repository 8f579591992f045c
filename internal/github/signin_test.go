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

// browse posts a form as a browser would, but follows no redirect. It returns the page, or the redirect's target.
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
	f := newFixture(t)
	ctx := t.Context()
	deliveries := make(chan *http.Request, 10)
	handoff := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		kept := r.Clone(ctx)
		kept.Body = io.NopCloser(strings.NewReader(string(must(io.ReadAll(r.Body)))))
		deliveries <- kept
	}))
	defer handoff.Close()

	action, manifest := f.client.ManifestForm("acme", "Acme Handoff", handoff.URL+"/", "st&te",
		github.ManifestOptions{Webhook: true})
	page, _ := browse(t, action, url.Values{"manifest": {string(manifest)}})
	assert.Contains(t, page, "Create GitHub App</button>")
	back := must(url.Parse(must(f.server.SubmitManifest(action, manifest))))
	assert.Equal(t, []string{"/settings/github/app/callback", "st&te"}, []string{back.Path, back.Query().Get("state")})
	app := must(f.client.ConvertManifest(ctx, back.Query().Get("code")))
	_, err := f.client.ConvertManifest(ctx, back.Query().Get("code"))
	assert.Contains(t, fault.Explain(err), "Create the App again")

	client := must(github.New(github.Config{WebURL: f.server.URL, App: &app}))
	f.openIssue() // The App is not installed yet, so it gets no webhook for this issue.
	browse(t, client.InstallURL(), url.Values{"choice": {repoName}})
	assert.Equal(t, "acme-handoff[bot]", must(client.Actor(ctx, repoName)).Login)
	f.openIssue()
	for _, event := range []string{"installation", "issues"} {
		delivered := <-deliveries
		assert.Equal(t, "/webhooks/github", delivered.URL.Path)
		assert.Equal(t, event, must(github.ReadWebhook(delivered, app.WebhookSecret)).Event)
	}
	require.NoError(t, f.server.Settle(ctx))

	redirect := handoff.URL + "/login/github/callback"
	page, _ = browse(t, client.AuthorizeURL(redirect, "state", verifier), nil)
	assert.Contains(t, page, ">alice</button>")
	_, back = browse(t, client.AuthorizeURL(redirect, "state", verifier), url.Values{"choice": {"alice"}})
	user, token, err := client.SignIn(ctx, redirect, back.Query().Get("code"), verifier)
	require.NoError(t, err)
	assert.Equal(t, github.User{ID: f.alice.ID, Login: "alice", Name: "alice"}, user)
	assert.Regexp(t, "^ghu_.* ghr_", token.Access+" "+token.Refresh)
	assert.WithinDuration(t, time.Now().Add(8*time.Hour), token.Expires, time.Minute)
}

func TestASignInNeedsItsOwnCodeAndVerifier(t *testing.T) {
	const redirect = "http://127.0.0.1/back"
	f := newFixture(t)
	_, _, err := f.client.SignIn(t.Context(), redirect, "code", verifier)
	require.ErrorIs(t, err, github.ErrNoApp)

	f.withApp(f.bot.Token).AddCallbackURL(redirect)
	code := func() string {
		back := must(f.server.Authorize(f.alice, f.client.AuthorizeURL(redirect, "state", verifier)))
		return must(url.Parse(back)).Query().Get("code")
	}
	used := code()
	_, _, err = f.client.SignIn(t.Context(), redirect, used, verifier)
	require.NoError(t, err)
	f.server.Inject(githubtest.Fault{Path: "/user", Status: http.StatusUnauthorized})
	for _, given := range [][2]string{{used, verifier}, {code(), "another"}, {code(), verifier}} {
		_, _, err = f.client.SignIn(t.Context(), redirect, given[0], given[1])
		requireKind(t, fault.Deterministic, err)
		assert.Equal(t, "Sign in again.", fault.Of(err).Fix)
		assert.False(t, fault.Of(err).Widespread)
	}
}

func TestAReusedLoginInheritsNothing(t *testing.T) {
	f := newFixture(t)
	of := func(u githubtest.User) github.Permission {
		return must(f.client.PermissionOf(t.Context(), repoName, account(u)))
	}
	reader := f.server.AddUser("reader")
	assert.Equal(t, []github.Permission{github.PermissionAdmin, github.PermissionRead},
		[]github.Permission{of(f.alice), of(reader)})
	f.server.RenameUser(reader, "formerly")
	f.repo.Grant("reader", githubtest.Admin)
	assert.Equal(t, github.PermissionAdmin, must(f.client.Permission(t.Context(), repoName, "reader")))
	assert.Equal(t, github.PermissionNone, of(reader))
}
