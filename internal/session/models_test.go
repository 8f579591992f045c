package session

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/agent"
	"github.com/handoff/handoff/internal/model"
	"github.com/handoff/handoff/internal/settings"
	"github.com/handoff/handoff/internal/store/storetest"
)

func TestARunsModelsHaveItsEffortAndFollowANewKey(t *testing.T) {
	requests := make(chan string, 1)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		requests <- r.Header.Get("X-Api-Key") + " " + string(body)
		w.WriteHeader(http.StatusTeapot)
	}))
	t.Cleanup(server.Close)
	requestOf := func(m agent.Model) string {
		_, err := m.Client.Complete(t.Context(), model.Request{}, nil)
		require.ErrorContains(t, err, "418")
		return <-requests
	}
	stored := &settings.Settings{Store: storetest.SQLite(t)}
	save := func(name, key, fallback string) {
		config := model.Config{Provider: model.Anthropic, Model: name, BaseURL: server.URL, APIKey: key, Effort: "low"}
		require.NoError(t, stored.SaveModel(t.Context(), settings.Model{Config: config, Fallback: fallback}))
	}
	save("claude-opus-5", "first", "claude-sonnet-5")
	save("claude-sonnet-5", "other", "claude-opus-5")

	models, err := loadModels(t.Context(), stored, "", "max")
	require.NoError(t, err)
	assert.Regexp(t, `^first .*"effort":"max"`, requestOf(models[0]))
	assert.Regexp(t, `^other .*"effort":"max"`, requestOf(*models[0].Fallback))
	assert.Nil(t, models[0].Fallback.Fallback)
	assert.Regexp(t, `^other .*"effort":"low"`, requestOf(models[2]))

	save("claude-opus-5", "second", "")
	assert.Regexp(t, `^second .*"effort":"max"`, requestOf(models[0]))
	require.NoError(t, stored.RemoveModel(t.Context(), "claude-opus-5"))
	assert.Regexp(t, `^second `, requestOf(models[0]))
}
