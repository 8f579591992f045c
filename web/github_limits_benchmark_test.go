package web_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/app"
	"github.com/handoff/handoff/internal/github"
	"github.com/handoff/handoff/internal/github/githubtest"
	"github.com/handoff/handoff/internal/settings"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/store/storetest"
	"github.com/handoff/handoff/web"
)

const (
	largeTeamRepos, largeTeamPeople = 1000, 50
	githubLatency                   = 100 * time.Millisecond
	reloadEvery                     = 15 * time.Second
	// pollTokensAnHour is how many tokens the poller goes through. Each starts with a round that counts in full.
	pollTokensAnHour = 60.0 / 55
)

// largeTeam is an organization in which everybody can write to every repository.
type largeTeam struct {
	b        *testing.B
	hub      *githubtest.Server
	services *app.Services
	url      string
	sessions []string
}

func newLargeTeam(b *testing.B) *largeTeam {
	hub, err := githubtest.Start(b.TempDir())
	require.NoError(b, err)
	b.Cleanup(hub.Close)
	services := app.New(storetest.Open(b, filepath.Join(b.TempDir(), "handoff.db")), settings.Env{})
	server := httptest.NewServer(web.New(web.Options{Services: services}))
	b.Cleanup(server.Close)
	services.Settings.Env.PublicURL = server.URL
	made := hub.AddApp(githubtest.AppConfig{CallbackURLs: []string{server.URL + "/login/github/callback"}})
	require.NoError(b, services.Settings.SaveGitHubApp(b.Context(), hub.URL, &github.App{
		ID: made.ID, Slug: made.Slug, PrivateKey: made.PrivateKey, ClientID: made.ClientID,
		ClientSecret: made.ClientSecret,
	}))
	people := map[string]githubtest.Permission{}
	for i := range largeTeamPeople {
		people[fmt.Sprint("person", i)] = githubtest.Write
	}
	for i := range largeTeamRepos {
		repo, err := hub.AddRepo(githubtest.RepoConfig{Name: fmt.Sprint("acme/repo", i), Access: people, NoGit: true})
		require.NoError(b, err)
		made.Install(repo)
		_, err = services.Store.SaveRepository(b.Context(), store.Repository{Name: repo.Name, Enabled: true})
		require.NoError(b, err)
	}
	team := &largeTeam{b: b, hub: hub, services: services, url: server.URL}
	for login := range people {
		team.sessions = append(team.sessions, team.signIn(login))
	}
	return team
}

func (m *largeTeam) signIn(login string) (session string) {
	verifier := rand.Text() + rand.Text()
	address, err := m.services.Accounts.GitHubSignInURL(m.b.Context(), "state", verifier)
	require.NoError(m.b, err)
	back, err := m.hub.Authorize(m.hub.AddUser(login), address)
	require.NoError(m.b, err)
	callback, err := url.Parse(back)
	require.NoError(m.b, err)
	session, err = m.services.Accounts.SignInWithGitHub(m.b.Context(), callback.Query().Get("code"), verifier)
	require.NoError(m.b, err)
	return session
}

// loadQueue returns how long the queue took to load. It must offer the last repository.
func (m *largeTeam) loadQueue(session string) time.Duration {
	request, _ := http.NewRequest(http.MethodGet, m.url, nil) // The address is the test server's own.
	request.Header.Set("Cookie", "handoff_session="+session)
	began := time.Now()
	response, err := http.DefaultClient.Do(request)
	if !assert.NoError(m.b, err) {
		return 0
	}
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	assert.True(m.b, err == nil && strings.Contains(string(page), "acme/repo999"), response.Status)
	return time.Since(began)
}

// browse has everybody load the queue again and again, until ctx ends.
func (m *largeTeam) browse(ctx context.Context) {
	var people sync.WaitGroup
	for i, session := range m.sessions {
		people.Go(func() {
			for wait := time.Minute * time.Duration(i) / largeTeamPeople; ; wait = reloadEvery {
				select {
				case <-time.After(wait):
					m.loadQueue(session)
				case <-ctx.Done():
					return
				}
			}
		})
	}
	people.Wait()
}

// BenchmarkGitHubLimits times first pages. It then polls one round with a new token and a minute of the next, while
// everybody loads pages, and fails if any caller would spend half of a limit.
func BenchmarkGitHubLimits(b *testing.B) {
	m := newLargeTeam(b)
	m.hub.Inject(githubtest.Fault{Times: githubtest.Always, Do: func() { time.Sleep(githubLatency) }})
	var firstPages []time.Duration
	for _, session := range m.sessions[:9] {
		m.services.Access.ForgetPermissions("")
		firstPages = append(firstPages, m.loadQueue(session))
	}
	slices.Sort(firstPages)

	m.hub.EnforceLimits()
	browsing, stop := context.WithCancel(b.Context())
	var browsers sync.WaitGroup
	browsers.Go(func() { m.browse(browsing) })
	poller := m.services.NewReconciler(30 * time.Second)
	began := time.Now()
	pause, err := poller.RunPoll(b.Context(), nil)
	require.NoError(b, err)
	round := time.Since(began)
	time.Sleep(pause)
	firstRound := m.hub.Usage()
	minute, cancel := context.WithTimeout(b.Context(), time.Minute)
	defer cancel()
	_, _ = poller.RunPoll(minute, nil) // The deadline ends it.
	stop()
	browsers.Wait()

	hours := time.Since(began).Hours()
	hourly := map[string]float64{}
	peak := 0
	for caller, usage := range m.hub.Usage() {
		kind, _, _ := strings.Cut(strings.TrimRight(caller, "0123456789"), " ")
		perHour := float64(usage.Counted) / hours
		if kind == "installation" {
			first := firstRound[caller].Counted
			perHour = float64(first)*pollTokensAnHour + float64(usage.Counted-first)*60
		}
		hourly[kind] = max(hourly[kind], perHour)
		peak = max(peak, usage.PeakPoints)
	}
	for kind, perHour := range hourly {
		assert.Less(b, perHour, githubtest.PrimaryLimit/2.0, kind)
		b.ReportMetric(perHour, kind+"-requests/h")
	}
	assert.Less(b, peak, githubtest.PointsLimit/2)
	b.ReportMetric(float64(peak), "peak-points/min")
	b.ReportMetric(float64(len(m.hub.Tokens())), "tokens")
	b.ReportMetric(round.Seconds(), "round-s")
	b.ReportMetric(float64(firstPages[len(firstPages)/2].Milliseconds()), "first-page-ms")
	b.ReportMetric(0, "ns/op")
}
