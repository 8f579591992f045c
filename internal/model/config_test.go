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
	claude := model.DefaultModel("anthropic")
	gpt := model.DefaultModel("openai-responses")
	for name, c := range map[string]struct {
		env     env
		want    model.Config
		problem string
	}{
		"nothing": {},
		"OpenAI's key": {
			env:  env{"OPENAI_API_KEY": " o\n"},
			want: model.Config{Provider: "openai-responses", Model: gpt, APIKey: "o"},
		},
		"both keys": {
			env:  env{"OPENAI_API_KEY": "o", "ANTHROPIC_API_KEY": "a"},
			want: model.Config{Provider: "anthropic", Model: claude, APIKey: "a"},
		},
		"a chosen provider": {
			env:  env{"OPENAI_API_KEY": "o", "ANTHROPIC_API_KEY": "a", "HANDOFF_MODEL_PROVIDER": "openai"},
			want: model.Config{Provider: "openai-responses", Model: gpt, APIKey: "o"},
		},
		"our own key wins": {
			env:  env{"ANTHROPIC_API_KEY": "a", "HANDOFF_MODEL_API_KEY": "h", "HANDOFF_MODEL": "m"},
			want: model.Config{Provider: "anthropic", Model: "m", APIKey: "h"},
		},
		"a local server gets no other provider's key": {
			env: env{
				"HANDOFF_MODEL_PROVIDER": "openai",
				"HANDOFF_MODEL":          "qwen",
				"HANDOFF_MODEL_BASE_URL": "http://localhost:11434",
				"ANTHROPIC_API_KEY":      "a",
			},
			want: model.Config{Provider: "openai", Model: "qwen", BaseURL: "http://localhost:11434"},
		},
		"responses": {
			env:  env{"OPENAI_API_KEY": "o", "HANDOFF_MODEL_PROVIDER": "openai-responses"},
			want: model.Config{Provider: "openai-responses", Model: gpt, APIKey: "o"},
		},
		"a window": {
			env:  env{"OPENAI_API_KEY": "o", "HANDOFF_MODEL_CONTEXT_WINDOW": "32768"},
			want: model.Config{Provider: "openai-responses", Model: gpt, APIKey: "o", ContextWindow: 32768},
		},
		"a bad window": {
			env:     env{"OPENAI_API_KEY": "o", "HANDOFF_MODEL_CONTEXT_WINDOW": "32k"},
			problem: "HANDOFF_MODEL_CONTEXT_WINDOW",
		},
		"Copilot's server gets no other key": {
			env:  env{"COPILOT_PROVIDER_BASE_URL": "http://localhost:1", "COPILOT_MODEL": "m", "OPENAI_API_KEY": "o"},
			want: model.Config{Provider: "openai", Model: "m", BaseURL: "http://localhost:1"},
		},
		"Copilot on Azure": {
			env: env{
				"COPILOT_PROVIDER_BASE_URL": "https://a.example",
				"COPILOT_PROVIDER_TYPE":     "azure",
				"COPILOT_PROVIDER_API_KEY":  "c",
			},
			want: model.Config{
				Provider: "openai-responses", Model: gpt, BaseURL: "https://a.example/openai/v1", APIKey: "c",
			},
		},
		"Copilot on Azure, with chat completions": {
			env: env{
				"COPILOT_PROVIDER_BASE_URL": "https://a.openai.azure.com",
				"COPILOT_PROVIDER_TYPE":     "azure",
				"COPILOT_PROVIDER_WIRE_API": "completions",
				"COPILOT_MODEL":             "m",
			},
			want: model.Config{Provider: "openai", Model: "m", BaseURL: "https://a.openai.azure.com/openai/v1"},
		},
		"an Azure host": {
			env: env{"HANDOFF_MODEL_BASE_URL": "https://a.openai.azure.com", "HANDOFF_MODEL_API_KEY": "h"},
			want: model.Config{
				Provider: "openai-responses", Model: gpt, BaseURL: "https://a.openai.azure.com", APIKey: "h",
			},
		},
		"a gateway keeps chat completions": {
			env:  env{"OPENAI_API_KEY": "o", "HANDOFF_MODEL_BASE_URL": "http://localhost:1"},
			want: model.Config{Provider: "openai", Model: "gpt-5.5", BaseURL: "http://localhost:1", APIKey: "o"},
		},
		"a cloud gets no vendor's key": {
			env: env{
				"HANDOFF_MODEL_CLOUD": "Bedrock", "HANDOFF_MODEL_BASE_URL": "http://localhost:1",
				"ANTHROPIC_API_KEY": "a",
			},
			want: model.Config{
				Provider: "anthropic", Model: "global.anthropic." + claude, BaseURL: "http://localhost:1",
				Cloud: "bedrock",
			},
		},
		"a cloud without an address": {
			env:     env{"HANDOFF_MODEL_CLOUD": "vertex"},
			problem: "HANDOFF_MODEL_BASE_URL: vertex needs a base URL such as",
		},
		"tuning": {
			env: env{
				"ANTHROPIC_API_KEY": "a", "HANDOFF_MODEL_EFFORT": "XHigh", "HANDOFF_MODEL_MAX_OUTPUT_TOKENS": "9000",
				"HANDOFF_MODEL_IMAGES": "off", "HANDOFF_MODEL_HEADERS": "X-Team: a",
			},
			want: model.Config{
				Provider: "anthropic", Model: claude, APIKey: "a", Effort: "xhigh", MaxOutputTokens: 9000,
				Images: "off", Headers: "X-Team: a",
			},
		},
		"a bad effort": {
			env:     env{"ANTHROPIC_API_KEY": "a", "HANDOFF_MODEL_EFFORT": "lots"},
			problem: "HANDOFF_MODEL_EFFORT: the effort must be one of none,",
		},
		"ours over Copilot's": {
			env: env{
				"COPILOT_PROVIDER_BASE_URL": "http://localhost:1",
				"COPILOT_MODEL":             "m",
				"HANDOFF_MODEL_PROVIDER":    "anthropic",
				"ANTHROPIC_API_KEY":         "a",
			},
			want: model.Config{Provider: "anthropic", Model: claude, APIKey: "a"},
		},
		"Copilot's model": {
			env:  env{"COPILOT_MODEL": "m", "ANTHROPIC_API_KEY": "a"},
			want: model.Config{Provider: "anthropic", Model: "m", APIKey: "a"},
		},
		"Copilot's mistake": {
			env: env{"COPILOT_PROVIDER_TYPE": "other"}, problem: "COPILOT_PROVIDER_TYPE: the provider",
		},
		"no provider": {
			env:     env{"HANDOFF_MODEL_API_KEY": "h"},
			problem: "HANDOFF_MODEL_PROVIDER: the provider must be one of anthropic, openai, openai-responses",
		},
		"no key": {env: env{"HANDOFF_MODEL_PROVIDER": "openai"}, problem: "HANDOFF_MODEL_API_KEY"},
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

func TestWindow(t *testing.T) {
	for want, cfg := range map[int]model.Config{
		200_000: {Provider: model.Anthropic},
		272_000: {Provider: model.OpenAIResponses},
		128_000: {Provider: model.OpenAI, BaseURL: "http://localhost:11434"},
		32_768:  {Provider: model.OpenAI, BaseURL: "http://localhost:11434", ContextWindow: 32_768},
	} {
		assert.Equal(t, want, cfg.Window())
	}
}

func TestNewNamesTheBadField(t *testing.T) {
	for field, cfg := range map[string]model.Config{
		"provider":              {Provider: "secret", Model: "m", APIKey: "k"},
		"model name":            {Provider: "openai", APIKey: "secret"},
		"each header":           {Provider: "openai", Model: "m", APIKey: "k", Headers: "secret"},
		"any query but":         {Provider: "openai", Model: "m", BaseURL: "http://localhost?api-version=1&key=secret"},
		"not both":              {Provider: "openai", Model: "m", APIKey: "secret", Cloud: "azure"},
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
		{"openai-responses", "", "/v1/responses"},
		{"openai-responses", "/v1/responses", "/v1/responses"},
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
	for _, name := range []string{
		"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "OPENAI_API_KEY", "OPENAI_ADMIN_KEY", "OPENAI_ORG_ID",
	} {
		t.Setenv(name, "ambient")
	}
	t.Setenv("ANTHROPIC_CUSTOM_HEADERS", "X-Extra: ambient")
	t.Setenv("OPENAI_CUSTOM_HEADERS", "X-Extra: ambient")
	eachProvider(t, func(t *testing.T, provider string) {
		headers := make(chan http.Header, 1)
		url := serve(t, func(_ http.ResponseWriter, r *http.Request) { headers <- r.Header })
		require.Error(t,
			model.Probe(t.Context(), connect(t, model.Config{Provider: provider, Model: "m", BaseURL: url})))
		require.Len(t, headers, 1)
		for name, values := range <-headers {
			assert.NotContains(t, values[0], "ambient")
			assert.NotContains(t, []string{"Authorization", "X-Api-Key"}, name)
		}
	})
}
