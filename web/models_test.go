package web_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/model"
	"github.com/handoff/handoff/internal/model/modeltest"
	"github.com/handoff/handoff/internal/settings"
	"github.com/handoff/handoff/internal/task"
)

// gateway returns the address of a scripted model that answers to any name.
func gateway(t *testing.T) string {
	provider, err := modeltest.Start(modeltest.Options{})
	require.NoError(t, err)
	t.Cleanup(provider.Close)
	target, err := url.Parse(provider.URL)
	require.NoError(t, err)
	server := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(target)
		body, _ := io.ReadAll(r.In.Body)
		body = regexp.MustCompile(`"model":"[^"]*"`).ReplaceAll(body, []byte(`"model":"`+modeltest.Model+`"`))
		r.Out.Body = io.NopCloser(bytes.NewReader(body))
		r.Out.ContentLength = int64(len(body))
	}})
	t.Cleanup(server.Close)
	return server.URL
}

func (s *site) priceOf(name string) *task.Price {
	prices, err := s.Settings.Prices(s.t.Context())
	require.NoError(s.t, err)
	return prices.Of(name)
}

func TestAKeyAloneGivesAPriceThatAnAdminCanOverride(t *testing.T) {
	s := newSite(t)
	const name = "gpt-5.5"
	require.NoError(t, s.Settings.SaveModel(t.Context(),
		settings.Model{Config: model.Config{Provider: model.OpenAI, Model: name, APIKey: modelKey}}))
	listed := `"price":{"input":5,"output":30,"cache_read":0.5,"cache_write":5},"list_price":true`
	assert.Contains(t, s.api("GET", "/api/models", "").body, listed)
	assert.Contains(t, s.api("GET", "/api/models", "").body, `"provider":"openai-responses"`)
	assert.NotNil(t, s.priceOf(name).Long)
	page := s.page("/settings")
	assert.Contains(t, page, "cache $0.50 read, $5.00 write · list price")
	assert.NotContains(t, page, `value="30"`, "saving the form must not freeze the list price")

	setPrice := func(price string) string {
		return s.api("PATCH", "/api/models", fmt.Sprintf(`{"name": %q, "price": %s}`, name, price)).body
	}
	assert.Contains(t, setPrice(`{"input": 4, "output": 24}`), `"cache_read":0.4,"cache_write":4},"list_price":false`)
	assert.NotContains(t, s.page("/settings"), `value="0.4"`)
	assert.Contains(t, setPrice(`{}`), listed)
}

func TestACachePriceFollowsTheInputPriceUnlessItWasChosen(t *testing.T) {
	s := newSite(t)
	for _, c := range [][2]string{
		{`{"input": 10, "output": 1}`, `"cache_read":10,"cache_write":10`},
		{`{"input": 3, "output": 1, "cache_read": 10, "cache_write": 10}`, `"cache_read":3,"cache_write":3`},
		{`{"input": 3, "output": 1, "cache_read": 0.3}`, `"cache_read":0.3,"cache_write":3`},
		{`{"input": 2, "output": 1, "cache_read": 0.3}`, `"cache_read":0.3,"cache_write":2`},
	} {
		assert.Contains(t, s.api("PATCH", "/api/models", `{"name": "small", "price": `+c[0]+`}`).body, c[1])
	}
}

func TestAModelIsRenamedWithItsProvidersName(t *testing.T) {
	s := newSite(t)
	form := url.Values{
		"provider": {"anthropic"}, "model": {"old"}, "base_url": {gateway(t)}, "api_key": {modeltest.APIKey},
		"price.input": {"1"}, "price.output": {"2"}, "effort": {"high"}, "fallback": {"small"},
		"headers": {"X-Key: the-gateways-own-key"}, "max_output_tokens": {"9000"},
	}
	added := s.post("/settings/model", form)
	require.Equal(t, http.StatusSeeOther, added.status, added.body)
	assert.Contains(t, s.page("/settings"), "effort high · falls back to small")
	form.Set("name", "old")
	form.Del("headers")
	form.Set("model", "small")
	assert.Contains(t, s.post("/settings/edit-model", form).body, "already a model named small")
	form.Set("model", "new")
	require.Equal(t, http.StatusSeeOther, s.post("/settings/edit-model", form).status)

	listed := s.api("GET", "/api/models", "").body
	assert.NotContains(t, listed, `"old"`)
	assert.NotContains(t, listed+s.page("/settings")+s.page("/api/audit"), "the-gateways-own-key")
	renamed, err := s.Settings.Model(t.Context(), "old")
	require.NoError(t, err, "a task that was given the old name still runs")
	assert.Equal(t, "new", renamed.Name())
	assert.Equal(t, "X-Key: the-gateways-own-key", renamed.Headers)
	assert.Equal(t, task.Dollar, s.priceOf("old").Input)

	require.Equal(t, http.StatusNoContent, s.api("DELETE", "/api/models?name=small", "").status)
	assert.NotContains(t, s.api("GET", "/api/models", "").body, "fallback")
}

func TestBadModelSettingsAreRefusedBeforeAnyRequest(t *testing.T) {
	s := newSite(t)
	unused := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a request") }))
	t.Cleanup(unused.Close)
	for field, problem := range map[string]string{
		`"effort": "lots"`:        "effort must be one of",
		`"max_output_tokens": 32`: "output limit must be at least",
		`"fallback": "small"`:     "its own fallback",
		`"fallback": "other"`:     "model is named",
		`"headers": "nonsense"`:   "one line, such as",
	} {
		got := s.api("PATCH", "/api/models", fmt.Sprintf(`{"name": "small", "base_url": %q, %s}`, unused.URL, field))
		assert.Equal(t, http.StatusUnprocessableEntity, got.status, field)
		assert.Contains(t, got.body, problem)
	}
}

func TestATaskCanAskForAnEffort(t *testing.T) {
	s := newSite(t)
	assert.Contains(t, s.api("POST", submitPath, `{"prompt": "Go", "effort": "max"}`).body, `"effort":"max"`)
	assert.Contains(t, s.api("POST", submitPath, `{"prompt": "Go", "effort": "lots"}`).body, "effort must be one of")
	created := s.post("/tasks/new", url.Values{"repository": {repoName}, "prompt": {"Tidy up"}, "effort": {"low"}})
	assert.Contains(t, s.page(created.header.Get("Location")), "effort low")
}
