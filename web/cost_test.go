package web_test

import (
	"fmt"
	"net/http"
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/github/githubtest"
	"github.com/handoff/handoff/internal/model/modeltest"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

func TestAnUnknownCostIsNeverShownAsZero(t *testing.T) {
	s := newSite(t)
	w := s.startWork("")
	w.record(
		event.Usage{Model: "<b>small", InputTokens: 1200, OutputTokens: 30, CacheReadTokens: 400, CacheWriteTokens: 5},
	)
	w.save(store.Progress{Fact: task.PullRequestOpened{Link: task.Link{Number: 1}}})
	page := s.page("/tasks/" + w.ID)
	assert.Contains(t, page, "Cost <strong>unknown</strong>")
	assert.Contains(t, page, "1,200 input, 30 output, 400 read from cache, 5 written to cache")
	assert.Contains(t, s.api("GET", "/api/agents/tasks/"+w.ID, "").body,
		`"cost_usd":null,"unpriced_calls":1,"input_tokens":1200`)
	assert.NotContains(t, s.page("/insights"), "$0")

	w.record(event.Usage{Model: "<b>small", InputTokens: 1, NanoUSD: new(int64(task.Dollar))})
	w.save(store.Progress{Fact: task.PullRequestEnded{Merged: true}})
	assert.Contains(t, s.page("/tasks/"+w.ID), "1 of 2 model calls had no known price.")
	page = s.page("/insights?by=model")
	assert.Contains(t, page, `<p class="figure">at least $1.00</p>`)
	assert.Contains(t, page, `<p class="figure">100%</p>`)
	assert.Contains(t, page, "&lt;b&gt;small")
	assert.Contains(t, s.api("GET", "/api/insights", "").body,
		`"cost_usd":1,"unpriced_calls":1},"cost_per_merge_usd":1}`)
}

func TestInsightsCoverOnlyWhatAPersonMaySee(t *testing.T) {
	m := newTeam(t)
	m.addRepo("acme/hidden")
	m.submitTo(repoName, "Visible work")
	m.submitTo("acme/hidden", "A hidden plan")
	reader := m.member("neighbour", githubtest.Read)
	stranger := m.guest("Stranger", "read")
	tasks := func(person *site, query string) int {
		return decode[struct{ Total struct{ Tasks int } }](t, person.page("/api/insights"+query)).Total.Tasks
	}
	assert.Equal(t, []int{2, 1, 0, 0},
		[]int{tasks(m.site, ""), tasks(reader, ""), tasks(reader, "?repository=acme/hidden"), tasks(stranger, "")})
	assert.NotContains(t, reader.page("/insights"), "acme/hidden")
	assert.Contains(t, stranger.page("/insights"), "No tasks in this period")
	for _, query := range []string{"days=-1", "days=99999", "until=soon", "by=document"} {
		assert.Equal(t, http.StatusUnprocessableEntity, m.api("GET", "/api/insights?"+query, "").status, query)
	}
}

func TestBudgetsKeepWhatIsLeftOutAndRefuseNonsense(t *testing.T) {
	s := newSite(t)
	const api, page = "/api/repos/" + repoName + "/budgets", "/settings/repos/" + repoName + "/budgets"
	require.Equal(t, http.StatusSeeOther,
		s.post(page, url.Values{"task_usd": {"$2.50"}, "max_unreviewed": {"3"}}).status)
	want := `{"task_usd":2.5,"month_usd":0,"task_tokens":0,"month_tokens":9,"max_unreviewed":3,`
	assert.Contains(t, s.api("PUT", api, `{"month_tokens": 9}`).body, want)
	for _, bad := range []string{"0", "-1", "NaN", "Inf", "1e30", "1e-30", "1,5"} {
		got := s.post(page, url.Values{"month_usd": {bad}})
		assert.Contains(t, got.body, `aria-describedby="budgets-month_usd-help" aria-invalid="true"`, bad)
	}
	assert.Contains(t, s.api("GET", api, "").body, want)
	assert.Contains(t, s.page(page), "No price is set for small.")
	assert.Equal(t, http.StatusUnprocessableEntity, s.api("PUT", "/api/budgets", `{"max_unreviewed": 1}`).status)
}

func TestSeveralNamedModels(t *testing.T) {
	s := newSite(t)
	provider, err := modeltest.Start(modeltest.Options{})
	require.NoError(t, err)
	t.Cleanup(provider.Close)
	add := fmt.Sprintf(
		`{"name": "team/fast", "provider": "anthropic", "model": %q, "base_url": %q, "api_key": %q,
		"price": {"input": 3, "output": 15}}`,
		modeltest.Model,
		provider.URL,
		modeltest.APIKey,
	)
	added := s.api("POST", "/api/models", add)
	require.Equal(t, http.StatusCreated, added.status, added.body)
	assert.Contains(t, added.body,
		`"default":false,"from_environment":false,"price":{"input":3,"output":15,"cache_read":3,"cache_write":3}`)
	assert.Contains(t, s.api("POST", "/api/models", add).body, "already a model named team/fast")
	assert.Contains(t, s.page("/tasks/new"), "<option>team/fast</option>")
	s.api("PATCH", "/api/repos/"+repoName, `{"model": "team/fast"}`)
	assert.Regexp(t, `name="model"[^>]*><option value="" selected>As the repository is set`, s.page("/tasks/new"))
	s.api("PATCH", "/api/repos/"+repoName, `{"model": ""}`)
	assert.Equal(t, http.StatusCreated, s.api("POST", submitPath, `{"prompt": "Go", "model": "team/fast"}`).status)

	edit := url.Values{
		"name": {"team/fast"}, "provider": {"anthropic"}, "model": {modeltest.Model}, "base_url": {provider.URL},
		"context_window": {"50000"}, "price.input": {"0.075"},
	}
	assert.Contains(t, s.post("/settings/edit-model", edit).body,
		`aria-describedby="model-1-price.output-help" aria-invalid="true"`)
	edit.Set("price.output", "0")
	require.Equal(t, http.StatusSeeOther, s.post("/settings/edit-model", edit).status, "the key is kept")
	s.post("/settings/default-model", url.Values{"model": {"team/fast"}})
	listed := s.api("GET", "/api/models", "").body
	assert.Contains(t, listed,
		`"context_window":50000,"default":true,"from_environment":false,"price":{"input":0.075,"output":0,`)
	assert.NotContains(t, listed+s.page("/settings"), modeltest.APIKey)

	moved := s.api("PATCH", "/api/models", fmt.Sprintf(`{"name": "team/fast", "base_url": %q}`, provider.URL+"/"))
	assert.Equal(t, http.StatusUnprocessableEntity, moved.status, "the key does not follow it to another address")
	assert.Contains(t, s.api("PATCH", "/api/models", `{"name": "team/fast", "price": {}}`).body, `"price":null`)
	assert.Equal(t, http.StatusNoContent, s.api("DELETE", "/api/models?name=team/fast", "").status)
	assert.Equal(t, http.StatusNotFound, s.api("PATCH", "/api/models", `{"name": "team/fast"}`).status)
}
