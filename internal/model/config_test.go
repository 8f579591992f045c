package model_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/model"
)

func TestFromEnv(t *testing.T) {
	type env = map[string]string
	claude, gpt := model.DefaultModel("anthropic"), model.DefaultModel("openai")
	for name, c := range map[string]struct {
		env     env
		want    model.Config
		problem string
	}{
		"nothing":           {},
		"OpenAI's key":      {env: env{"OPENAI_API_KEY": " o\n"}, want: model.Config{Provider: "openai", Model: gpt, APIKey: "o"}},
		"both keys":         {env: env{"OPENAI_API_KEY": "o", "ANTHROPIC_API_KEY": "a"}, want: model.Config{Provider: "anthropic", Model: claude, APIKey: "a"}},
		"a chosen provider": {env: env{"OPENAI_API_KEY": "o", "ANTHROPIC_API_KEY": "a", "HANDOFF_MODEL_PROVIDER": "openai"}, want: model.Config{Provider: "openai", Model: gpt, APIKey: "o"}},
		"our own key wins":  {env: env{"ANTHROPIC_API_KEY": "a", "HANDOFF_MODEL_API_KEY": "h", "HANDOFF_MODEL": "m"}, want: model.Config{Provider: "anthropic", Model: "m", APIKey: "h"}},
		"a local server gets no other provider's key": {
			env:  env{"HANDOFF_MODEL_PROVIDER": "openai", "HANDOFF_MODEL": "qwen", "HANDOFF_MODEL_BASE_URL": "http://localhost:11434", "ANTHROPIC_API_KEY": "a"},
			want: model.Config{Provider: "openai", Model: "qwen", BaseURL: "http://localhost:11434"},
		},
		"no provider": {env: env{"HANDOFF_MODEL_API_KEY": "h"}, problem: "HANDOFF_MODEL_PROVIDER: the provider must be anthropic or openai"},
		"no key":      {env: env{"HANDOFF_MODEL_PROVIDER": "openai"}, problem: "HANDOFF_MODEL_API_KEY"},
	} {
		t.Run(name, func(t *testing.T) {
			cfg, found, err := model.FromEnv(func(name string) string { return c.env[name] })
			assert.Equal(t, len(c.env) > 0, found)
			assert.Equal(t, c.want, cfg)
			if c.problem == "" {
				assert.NoError(t, err)
			} else {
				assert.ErrorContains(t, err, c.problem)
			}
		})
	}
}

func TestNewNamesTheBadField(t *testing.T) {
	for field, cfg := range map[string]model.Config{
		"provider":              {Provider: "secret", Model: "m", APIKey: "k"},
		"model name":            {Provider: "openai", APIKey: "secret"},
		"API key is required":   {Provider: "anthropic", Model: "m"},
		"API key contains":      {Provider: "anthropic", Model: "m", APIKey: "secret\nkey"},
		"base URL must be":      {Provider: "openai", Model: "m", BaseURL: "secret:11434"},
		"base URL cannot hold ": {Provider: "openai", Model: "m", BaseURL: "http://me:secret@localhost"},
	} {
		_, err := model.New(cfg)
		require.ErrorContains(t, err, field)
		assert.NotContains(t, err.Error(), "secret")
		assert.Equal(t, fault.Deterministic, fault.Of(err).Kind)
	}
}

func TestBaseURLForms(t *testing.T) {
	for _, c := range []struct{ provider, suffix, path string }{
		{"anthropic", "", "/v1/messages"},
		{"anthropic", "/v1/", "/v1/messages"},
		{"anthropic", "/gateway/v1/messages", "/gateway/v1/messages"},
		{"anthropic", "/gateway", "/gateway/v1/messages"},
		{"openai", "/", "/v1/chat/completions"},
		{"openai", "/v1", "/v1/chat/completions"},
		{"openai", "/v1/chat/completions", "/v1/chat/completions"},
		{"openai", "/v1beta/openai/", "/v1beta/openai/chat/completions"},
	} {
		url := serve(t, func(w http.ResponseWriter, r *http.Request) {
			http.Error(w, "asked for "+r.URL.Path+".", http.StatusTeapot)
		})
		client := connect(t, model.Config{Provider: c.provider, Model: "m", BaseURL: url + c.suffix})
		assert.ErrorContains(t, model.Probe(t.Context(), client), "asked for "+c.path+".")
	}
}

func TestTheProcessEnvironmentIsIgnored(t *testing.T) {
	for _, name := range []string{"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "OPENAI_API_KEY", "OPENAI_ADMIN_KEY", "OPENAI_ORG_ID"} {
		t.Setenv(name, "ambient")
	}
	t.Setenv("ANTHROPIC_CUSTOM_HEADERS", "X-Extra: ambient")
	t.Setenv("OPENAI_CUSTOM_HEADERS", "X-Extra: ambient")
	eachProvider(t, func(t *testing.T, provider string) {
		headers := make(chan http.Header, 1)
		url := serve(t, func(_ http.ResponseWriter, r *http.Request) { headers <- r.Header })
		require.Error(t, model.Probe(t.Context(), connect(t, model.Config{Provider: provider, Model: "m", BaseURL: url})))
		require.Len(t, headers, 1)
		for name, values := range <-headers {
			assert.NotContains(t, values[0], "ambient")
			assert.NotContains(t, []string{"Authorization", "X-Api-Key"}, name)
		}
	})
}
