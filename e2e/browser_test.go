package e2e

import (
	"html"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"regexp"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/github/githubtest"
)

// browser is an HTTP client with one person's cookies. It does not follow redirects.
type browser struct {
	w *world
	*http.Client
}

func (w *world) newBrowser() browser {
	jar, _ := cookiejar.New(nil)
	noRedirects := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return browser{w, &http.Client{Jar: jar, CheckRedirect: noRedirects}}
}

func (w *world) signedInBy(link string) browser {
	person := w.newBrowser()
	person.post(link, nil)
	return person
}

func (w *world) adminBrowser() browser {
	return w.signedInBy(w.find(`(http\S+)`, w.runCommand(nil, "login-link").stdout))
}

// invite submits the invitation form, and returns a browser that is signed in as the new person.
func (b browser) invite(person url.Values) browser {
	person.Set("csrf", b.csrf())
	return b.w.signedInBy(b.w.find(`id="invitation"[^>]*>([^<]+)`, b.post("/settings/people?do=invite", person)))
}

// createApp creates the GitHub App and installs it, after which people can sign in with GitHub.
func (b browser) createApp() {
	page := b.post("/settings/github-app", url.Values{"url": {b.w.github.URL}, "csrf": {b.csrf()}})
	back, err := b.w.github.SubmitManifest(b.w.find(`action="(http[^"]*)"`, page),
		[]byte(b.w.find(`name="manifest" value="([^"]*)"`, page)))
	require.NoError(b.w.t, err)
	b.get(back)
	b.w.github.Apps()[0].Install(b.w.repo)
}

func (w *world) signedInWithGitHub(login string, permission githubtest.Permission) browser {
	person := w.newBrowser()
	account := w.github.AddUser(login)
	w.repo.Grant(login, permission)
	back, err := w.github.Authorize(account, person.get("/login/github"))
	require.NoError(w.t, err)
	person.get(back)
	return person
}

func (b browser) csrf() string { return b.w.find(`name="csrf" value="(\w+)"`, b.get("/account")) }

func (b browser) newToken() string {
	return b.w.find(`(handoff_\w+)`, b.post("/account", url.Values{"name": {"Script"}, "csrf": {b.csrf()}}))
}

func (b browser) get(address string) string { return b.readResponse(b.Get(b.absoluteURL(address))) }

func (b browser) post(address string, form url.Values) string {
	return b.readResponse(b.PostForm(b.absoluteURL(address), form))
}

func (b browser) absoluteURL(address string) string {
	return b.w.server.url() + strings.TrimPrefix(address, b.w.server.url())
}

// readResponse returns the page, or for a redirect, its target.
func (b browser) readResponse(response *http.Response, err error) string {
	require.NoError(b.w.t, err)
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	require.NoError(b.w.t, err)
	require.Less(b.w.t, response.StatusCode, http.StatusBadRequest, "%s: %.3000s", response.Request.URL.Path, page)
	if next := response.Header.Get("Location"); next != "" {
		return next
	}
	return string(page)
}

// find returns the first group that the pattern matches in the page, with HTML entities decoded.
func (w *world) find(pattern, page string) string {
	match := regexp.MustCompile(pattern).FindStringSubmatch(page)
	require.NotNil(w.t, match, "%s in %.3000s", pattern, page)
	return html.UnescapeString(match[1])
}
