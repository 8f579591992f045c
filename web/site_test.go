package web_test

import (
	"cmp"
	"encoding/json"
	"html"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/app"
	"github.com/handoff/handoff/internal/delegate"
	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/model"
	"github.com/handoff/handoff/internal/settings"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/store/storetest"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/web"
)

const (
	adminToken = "the-admin-token"
	modelKey   = "the-model-key"
	repoName   = "acme/shop"
	submitPath = "/api/agents/repos/" + repoName + "/tasks"
)

// instanceAdmin is the actor who changes settings without a request.
var instanceAdmin = store.User{ID: 1, IsAdmin: true}

// site is the handler on a real store, with no worker, and one browser's cookies.
type site struct {
	*app.Services
	t        *testing.T
	handler  http.Handler
	database string
	url      string
	client   *http.Client
	csrf     string
}

func newBareSite(t *testing.T, adjust ...func(*web.Options)) *site {
	t.Parallel()
	return newSiteOn(t, filepath.Join(t.TempDir(), "handoff.db"), adjust...)
}

func newSiteOn(t *testing.T, database string, adjust ...func(*web.Options)) *site {
	db := storetest.Open(t, database)
	server := httptest.NewUnstartedServer(nil)
	s := &site{t: t, database: database, url: "http://" + server.Listener.Addr().String()}
	s.Services = app.New(db, settings.Env{PublicURL: s.url, DataDir: t.TempDir()})
	s.Tasks.Resolver = corporateDNS{}
	options := web.Options{Services: s.Services, AdminToken: adminToken, Version: "test", Limits: web.DefaultLimits()}
	for _, change := range adjust {
		change(&options)
	}
	s.handler = web.New(options)
	server.Config.Handler = s.handler
	server.Start()
	t.Cleanup(server.Close)
	return s.anotherBrowser()
}

// anotherBrowser is the same site with no cookies.
func (s site) anotherBrowser() *site {
	jar, err := cookiejar.New(nil)
	require.NoError(s.t, err)
	s.client = &http.Client{
		Jar:           jar,
		Timeout:       time.Minute,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	return &s
}

// newSite is signed in, and has a model and a repository.
func newSite(t *testing.T) *site {
	s := newBareSite(t)
	require.NoError(t, s.Settings.SaveModel(t.Context(),
		settings.Model{Config: model.Config{Provider: model.Anthropic, Model: "small", APIKey: modelKey}}))
	_, err := s.Store.SaveRepository(t.Context(), store.Repository{
		Name: repoName, Enabled: true, DefaultBranch: "main", Rules: task.Rules{MaxAttempts: 1},
	})
	require.NoError(t, err)
	s.signIn()
	return s
}

type reply struct {
	status int
	header http.Header
	body   string
}

// request builds a request. The headers are alternating names and values.
func (s *site) request(method, path, body string, headers ...string) *http.Request {
	request, err := http.NewRequestWithContext(s.t.Context(), method, s.url+path, strings.NewReader(body))
	require.NoError(s.t, err)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	return request
}

func (s *site) do(method, path, body string, headers ...string) reply {
	response, err := s.client.Do(s.request(method, path, body, headers...))
	require.NoError(s.t, err)
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	require.NoError(s.t, err)
	return reply{response.StatusCode, response.Header, string(content)}
}

func (s *site) page(path string) string {
	s.t.Helper()
	got := s.do("GET", path, "")
	require.Equal(s.t, http.StatusOK, got.status, got.body)
	return got.body
}

func (s *site) post(path string, form url.Values) reply {
	return s.do("POST", path, form.Encode()+"&csrf="+s.csrf)
}

func (s *site) api(method, path, body string) reply {
	return s.do(method, path, body, "Authorization", "Bearer "+adminToken)
}

func decode[T any](t *testing.T, text string) (value T) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(text), &value), text)
	return value
}

func (s *site) signInPath() string {
	link, err := s.Accounts.SignInLink(s.t.Context())
	require.NoError(s.t, err)
	return link[strings.Index(link, "/login"):]
}

func (s *site) signIn() reply { return s.signInAt("POST", s.signInPath()) }

func (s *site) signInAt(method, address string) reply {
	got := s.do(method, strings.TrimPrefix(address, s.url), "")
	require.Equal(s.t, http.StatusSeeOther, got.status, got.body)
	s.csrf = s.find(`name="csrf" value="(\w+)"`, s.page("/account"))
	return got
}

// find returns the pattern's group in a page, unescaped.
func (s *site) find(pattern, page string) string {
	s.t.Helper()
	match := regexp.MustCompile(pattern).FindStringSubmatch(page)
	require.NotNil(s.t, match, "%s is not in %s", pattern, page)
	return html.UnescapeString(match[1])
}

func (s *site) submit(prompt string) task.Task {
	admin, err := s.Store.FirstAdmin(s.t.Context())
	require.NoError(s.t, err)
	created, err := s.Tasks.Submit(s.t.Context(), admin, delegate.Submission{Repo: repoName, Prompt: prompt})
	require.NoError(s.t, err)
	return created
}

// work is a task for which the test acts as the worker.
type work struct {
	task.Task
	t     *testing.T
	lease *store.Lease
}

func (s *site) startWork(prompt string) *work {
	w := &work{Task: s.submit(cmp.Or(prompt, "Fix the cart")), t: s.t}
	var err error
	w.lease, err = s.Store.Claim(s.t.Context(), store.Job{Kind: store.SessionJob, Subject: w.ID}, time.Hour)
	require.NoError(s.t, err)
	w.save(store.Progress{Fact: task.Started{Rules: w.Rules}})
	w.save(store.Progress{Fact: task.Prepared{BaseRef: "main", BaseSHA: "base"}})
	_, err = w.lease.ReadInbox(s.t.Context(), "")
	require.NoError(s.t, err)
	return w
}

func (w *work) save(progress store.Progress) {
	_, err := w.lease.Save(w.t.Context(), progress)
	require.NoError(w.t, err)
}

func (w *work) record(payloads ...event.Payload) { w.recordBy("", payloads...) }

func (w *work) recordBy(agentID string, payloads ...event.Payload) {
	var progress store.Progress
	for _, payload := range payloads {
		e := event.New(payload)
		e.AgentID = agentID
		progress.Events = append(progress.Events, e)
	}
	w.save(progress)
}

func (w *work) change(diff store.Diff) {
	w.save(store.Progress{Diff: &diff, Events: []event.Event{event.New(event.FilesChanged{Tree: "tree"})}})
}

// failCheck uses up the task's one attempt.
func (w *work) failCheck(name, output string) {
	w.save(store.Progress{Fact: task.AgentFinished{Commit: "c0ffee", Summary: output}})
	result := task.CheckResult{
		Name:    name,
		Source:  task.InSandbox,
		Command: name,
		Outcome: "exit code 1",
		Output:  output,
	}
	w.save(store.Progress{Fact: task.LocalChecksFinished{Commit: "c0ffee", Results: []task.CheckResult{result}}})
}
