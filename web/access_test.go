package web_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gin-gonic/gin"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/github/githubtest"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/web"
)

// privateRoutes lists all of the router's routes except the few that are meant to be public.
func (s *site) privateRoutes() gin.RoutesInfo {
	public := []string{
		"/healthz",
		"/livez",
		"/readyz",
		"/webhooks/github",
		"/login",
		"/login/github",
		"/login/github/callback",
		"/login/openid", "/login/openid/callback",
		"/static/:version/:file",
		"/api/openapi.json",
		"/v0.1/servers",
		"/v0.1/servers/*server", // The MCP catalogue, which answers 404 until it is published.
	}
	routes := slices.DeleteFunc(s.handler.(*gin.Engine).Routes(),
		func(r gin.RouteInfo) bool { return slices.Contains(public, r.Path) })
	require.Greater(s.t, len(routes), 30)
	return routes
}

func TestEveryRouteRefusesTheSignedOut(t *testing.T) {
	s := newBareSite(t)
	linkToken := strings.TrimPrefix(s.signInPath(), "/login?token=")
	for _, route := range s.privateRoutes() {
		for _, headers := range [][]string{
			nil, {"Authorization", "Bearer wrong"}, {"Cookie", "handoff_session=" + linkToken},
		} {
			got := s.do(route.Method, route.Path, "", headers...)
			if route.Method == http.MethodGet && !strings.HasPrefix(route.Path, "/api/") && route.Path != "/metrics" {
				assert.Equal(t, "/login", got.header.Get("Location"), route.Path)
			} else {
				assert.Equal(t, http.StatusUnauthorized, got.status, route.Path)
			}
		}
	}
}

func TestAnEmptyAdminTokenAdmitsNobody(t *testing.T) {
	s := newBareSite(t, func(o *web.Options) { o.AdminToken = "" })
	assert.Equal(t, http.StatusUnauthorized, s.do("GET", "/api/repos", "", "Authorization", "Bearer ").status)
}

func TestEveryChangeNeedsTheCSRFTokenAndOurOrigin(t *testing.T) {
	s := newSite(t)
	for _, route := range s.privateRoutes() {
		if route.Method == http.MethodGet {
			continue
		}
		for _, headers := range [][]string{
			nil, {"X-CSRF-Token", "wrong"}, {"X-CSRF-Token", s.csrf, "Sec-Fetch-Site", "same-site"},
		} {
			assert.Equal(t, http.StatusForbidden, s.do(route.Method, route.Path, "", headers...).status, route.Path)
		}
	}
	assert.Equal(t, http.StatusForbidden, s.do("POST", s.signInPath(), "", "Origin", "https://other.example").status)
	assert.Equal(t, http.StatusCreated, s.do("POST", submitPath, `{"prompt": "Fix it"}`, "X-CSRF-Token", s.csrf).status)

	earlier := s.csrf
	s.signIn()
	assert.Equal(t, http.StatusForbidden, s.do("POST", "/logout", "csrf="+earlier).status,
		"the token of another session")
}

func TestSignInLinkSurvivesAPreviewAndWorksOnce(t *testing.T) {
	s := newBareSite(t)
	link := s.signInPath()
	assert.NotContains(t, s.page(link), strings.TrimPrefix(link, "/login?token="))

	session, err := http.ParseSetCookie(s.do("POST", link, "").header.Get("Set-Cookie"))
	require.NoError(t, err)
	assert.True(t, session.HttpOnly)
	assert.Equal(t, http.SameSiteLaxMode, session.SameSite)
	assert.False(t, session.Secure)
	assert.Contains(t, s.do("POST", link, "").body, "has been used or has expired")
}

func TestCookieIsSecureOnHTTPS(t *testing.T) {
	s := newBareSite(t, func(o *web.Options) { o.Services.Settings.Env.PublicURL = "https://handoff.example" })
	assert.Contains(t, s.do("POST", s.signInPath(), "").header.Get("Set-Cookie"), "; Secure")
}

func TestSignOutEndsTheSessionOnTheServer(t *testing.T) {
	s := newBareSite(t)
	cookie, _, _ := strings.Cut(s.signIn().header.Get("Set-Cookie"), ";")
	require.Equal(t, http.StatusOK, s.do("GET", "/api/repos", "").status)
	s.post("/logout", nil)
	assert.Equal(t, http.StatusUnauthorized, s.do("GET", "/api/repos", "", "Cookie", cookie).status)
}

func TestSignInReturnsOnlyToThisSite(t *testing.T) {
	s := newBareSite(t)
	s.do("GET", "/tasks/new?from=1", "")
	assert.Equal(t, "/tasks/new?from=1", s.signIn().header.Get("Location"))
	for _, page := range []string{"//other.example", `/\other.example`, "https://other.example", "/\t/other.example"} {
		got := s.do("POST", s.signInPath(), "", "Cookie", "handoff_return="+url.QueryEscape(page))
		assert.Equal(t, "/", got.header.Get("Location"), page)
	}
}

func TestEveryPageHasTheBannersAndAStrictPolicy(t *testing.T) {
	s := newBareSite(t, func(o *web.Options) { o.Demo = true })
	worker := store.Worker{ID: "w", Unsandboxed: true, Problem: "The disk is full."}
	require.NoError(t, s.Store.ReportWorker(t.Context(), worker, time.Hour))
	check := func(signedIn bool, paths ...string) {
		for _, path := range paths {
			got := s.do("GET", path, "")
			assert.Contains(t, got.body, "<strong>Demo.", path)
			assert.Contains(t, got.body, "HANDOFF_SANDBOX=none", path)
			assert.Equal(t, signedIn, strings.Contains(got.body, worker.Problem), path)
			assert.NotRegexp(t, `<style|\sstyle=|\son\w+=|<script>`, got.body, path)
			assert.Regexp(t, `^default-src 'none'; script-src 'self'; style-src 'self';.*frame-ancestors 'none'`,
				got.header.Get("Content-Security-Policy"))
			assert.Equal(t, "nosniff", got.header.Get("X-Content-Type-Options"))
			assert.Equal(t, "no-store", got.header.Get("Cache-Control"))
		}
	}
	check(false, "/login", "/nowhere", "/logout")
	s.signIn()
	check(true, "/setup", "/settings", "/tasks/new", "/tasks/unknown", "/nowhere")

	require.NoError(t, s.Store.ReportWorker(t.Context(), worker, -time.Second))
	assert.Contains(t, s.page("/settings"), "No worker is running")
}

func TestPublicRoutes(t *testing.T) {
	s := newBareSite(t)
	assert.JSONEq(t, `{"status": "ok"}`, s.page("/healthz"))
	assert.Contains(t, decode[struct{ Paths map[string]any }](t, s.page("/api/openapi.json")).Paths,
		"/api/agents/tasks/{id}/events")
	assert.Contains(t, s.page(regexp.MustCompile(`/static/\w+/app.js`).FindString(s.page("/login"))), "import")
	assert.NotContains(t, s.do("GET", "/static/0/..", "").body, "templates")

	// Past its deadline, no query can succeed.
	late, cancel := context.WithTimeout(t.Context(), 0)
	defer cancel()
	got := httptest.NewRecorder()
	s.handler.ServeHTTP(got, s.request("GET", "/healthz", "").WithContext(late))
	assert.Equal(t, http.StatusServiceUnavailable, got.Code)
}

func TestWebhookRefusalsNameTheCause(t *testing.T) {
	s := newBareSite(t)
	expect := func(status int, cause, secret, body string) {
		got := s.do("POST", "/webhooks/github", body, "Content-Type", "application/json", "X-GitHub-Event", "ping",
			"X-Hub-Signature-256", githubtest.Sign(secret, []byte(body)))
		assert.Equal(t, status, got.status)
		assert.Contains(t, decode[refusal](t, got.body).Message, cause)
	}
	expect(http.StatusForbidden, "No webhook secret", "", "{}")
	require.NoError(t, s.Store.SaveSetting(t.Context(), "github", map[string]string{"webhook_secret": "right"}))
	expect(http.StatusUnauthorized, "does not match", "wrong", "{}")
	expect(http.StatusBadRequest, "not a GitHub event", "right", "{")
	expect(http.StatusAccepted, "Accepted", "right", "{}")
}
