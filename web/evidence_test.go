package web_test

import (
	"net/http"
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/github/githubtest"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/store/storetest"
	"github.com/handoff/handoff/internal/task"
)

func (s *site) warningsFor(repo, body string) []task.Duplicate {
	answer := s.api("POST", "/api/agents/repos/"+repo+"/tasks", body)
	require.Equal(s.t, http.StatusCreated, answer.status, answer.body)
	require.Contains(s.t, answer.body, `"warnings":[`)
	return decode[struct{ Warnings []task.Duplicate }](s.t, answer.body).Warnings
}

func TestTheBrowserAsksBeforeStartingADuplicate(t *testing.T) {
	s := newSite(t)
	form := url.Values{
		"repository": {repoName},
		"prompt":     {"Fix the <b>cart</b> total"},
		"once":       {"first"},
		"plan_first": {"yes"},
	}
	first := s.post("/tasks/new", form).header.Get("Location")
	assert.Equal(t, first, s.post("/tasks/new", form).header.Get("Location"), "a double click is no duplicate")

	form.Set("once", "second")
	held := s.post("/tasks/new", form).body
	assert.Regexp(t,
		`(?s)much the same prompt.*`+first+`.*&lt;b&gt;cart.*name="anyway"`+
			`.*Submit anyway.*&lt;b&gt;cart.*"yes" selected`,
		held)
	count, err := s.Store.CountTasks(t.Context(), store.TaskFilter{})
	require.NoError(t, err)
	assert.EqualValues(t, 1, count)

	form.Set("anyway", "on")
	assert.Contains(t, s.page(s.post("/tasks/new", form).header.Get("Location")), first)
}

func TestTheAPIWarnsOfOpenWorkInThatRepositoryAlone(t *testing.T) {
	m := newTeam(t)
	first := m.submitTo(repoName, "Fix the cart total")
	assert.Empty(t, m.warningsFor(plainRepoName, `{"prompt": "Fix the cart total"}`))
	for _, fact := range []task.Fact{task.StopRequested{}, task.CloseRequested{}} {
		_, err := m.Store.Apply(t.Context(), first.ID, fact)
		require.NoError(t, err)
	}
	assert.Empty(t, m.warningsFor(repoName, `{"prompt": "Fix the cart total"}`))
	warnings := m.warningsFor(repoName, `{"prompt": "Please fix the cart total."}`)
	require.Len(t, warnings, 1)
	assert.Equal(t, task.SamePrompt, warnings[0].Kind)

	author := m.hub.AddUser("author")
	number, err := m.shop.OpenForkPullRequest(author,
		githubtest.NewPull{Head: "round", Base: "main", Title: "Round", Body: "Fixes #40"}, map[string]string{"a": "b"})
	require.NoError(t, err)
	warnings = m.warningsFor(repoName, `{"prompt": "Look into #40"}`)
	require.Len(t, warnings, 1)
	assert.Equal(t,
		task.Duplicate{Kind: task.SameIssue, Issue: 40, Title: "Round", PullRequest: number, URL: warnings[0].URL},
		warnings[0])
}

func TestASuggestedCheckRunsOnlyOnceItIsAdded(t *testing.T) {
	m := newTeam(t)
	_, err := m.shop.Commit(m.hub.AddUser("author"), "main", "Add a Makefile",
		map[string]string{"Makefile": "test:\n\tgo test\nlint:\n\tgo vet\n"})
	require.NoError(t, err)
	enabled := m.api("POST", "/api/repos", `{"name": "`+repoName+`"}`).body
	assert.Contains(t, enabled,
		`"suggested_checks":[{"name":"test","run":"make test","source":"Makefile"},{"name":"lint"`)
	assert.Contains(t, enabled, `"checks":[]`)

	const address = "/settings/repos/" + repoName + "/suggested-checks"
	assert.Contains(t, m.page(address), `value="make test"`)
	for range 2 {
		assert.Equal(t, http.StatusSeeOther, m.post(address, url.Values{"name": {"test"}, "run": {"make test"}}).status)
	}
	assert.Contains(t, m.api("GET", "/api/repos/"+repoName, "").body, `"checks":[{"name":"test","run":"make test"}]`)
	assert.JSONEq(t, `{"suggested_checks": [{"name": "lint", "run": "make lint", "source": "Makefile"}]}`,
		m.api("GET", "/api/repos/"+repoName+"/suggested-checks", "").body)
}

func TestOverlapsFollowEachCommitAndEachEnding(t *testing.T) {
	storetest.Each(t, func(t *testing.T, backend storetest.Backend) {
		m := newTeamOn(t, backend.Database)
		commit := func(w *work, paths ...string) { w.save(store.Progress{ChangedPaths: &paths}) }
		first := m.startWork("First")
		second := m.startWork("Second")
		for _, w := range []*work{first, second} {
			w.save(store.Progress{Fact: task.AgentFinished{Commit: "c0ffee"}})
			commit(w, "<a>.go", "b.go", "\xff", w.ID)
		}
		const overlap = "also changes &lt;a&gt;.go and 1 other file"
		assert.Contains(t, m.page("/tasks/"+first.ID), overlap)
		assert.Contains(t, m.api("GET", "/api/agents/tasks", "").body, `"kind":"overlap"`)
		commit(second)
		assert.NotContains(t, m.page("/tasks/"+first.ID), overlap)

		commit(second, "<a>.go", "b.go")
		second.save(store.Progress{Fact: task.PullRequestEnded{}})
		assert.NotContains(t, m.page("/tasks/"+first.ID), overlap)
		_, err := m.Store.Apply(t.Context(), second.ID, task.PullRequestReopened{})
		require.NoError(t, err)
		assert.Contains(t, m.page("/tasks/"+first.ID), overlap)
	})
}
