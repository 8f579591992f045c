package model_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/model"
)

const (
	bedrockURL = "https://bedrock-runtime.eu-west-1.amazonaws.com"
	vertexPath = "/v1/projects/p/locations/l"
	gatewayURL = "https://gateway.example"
)

func at(baseURL, provider, name string) model.Config {
	return model.Config{Provider: provider, Model: name, BaseURL: baseURL}
}

func TestOnlyASellerHasAListPrice(t *testing.T) {
	const unknown = -1
	for cfg, input := range map[model.Config]float64{
		at("", "anthropic", "claude-sonnet-5-5"):                                         2,
		at("https://API.anthropic.com/v1", "anthropic", "Claude-Haiku-4-5-20251001"):     1,
		at("", "openai", "gpt-4o-2024-08-06"):                                            2.5,
		at("", "openai", "gpt-4o-2024-05-13"):                                            5,
		at("", "openai", "gpt-4o-mini"):                                                  0.15,
		at("https://a.openai.azure.com", "openai-responses", "gpt-6.1-sol"):              2,
		at("https://openrouter.ai/api/v1", "openai", "anthropic/claude-sonnet-5.5"):      2,
		at(bedrockURL, "anthropic", "global.anthropic.claude-sonnet-5-5"):                2,
		at(bedrockURL, "anthropic", "eu.anthropic.claude-sonnet-4-5-20250929-v1:0"):      3.3,
		at(bedrockURL, "anthropic", "arn:aws:bedrock:r:1:p/us.anthropic.claude-opus-5"):  5.5,
		at("https://aiplatform.googleapis.com", "anthropic", "claude-opus-4-5@20251101"): 5,
		at("https://us-east5-aiplatform.googleapis.com", "anthropic", "claude-opus-5"):   5.5,
		at("https://openrouter.ai/api/v1", "openai", "openai/gpt-6.1-sol"):               2,
		at("", "anthropic", "claude-sonnet-5-9"):                                         unknown,
		at("", "openai", "ft:gpt-4o:acme"):                                               unknown,
		at("http://localhost:11434", "openai", "gpt-4o"):                                 unknown,
		at(gatewayURL, "anthropic", "claude-sonnet-5-5"):                                 unknown,
		at("https://api.anthropic.com.example", "anthropic", "claude-sonnet-5-5"):        unknown,
	} {
		price := cfg.ListPrice()
		if input == unknown {
			assert.Nil(t, price, cfg)
		} else if assert.NotNil(t, price, cfg) {
			assert.Equal(t, input, price.Input.InDollars(), cfg)
		}
	}
}

func TestListPricesKnowTheCacheAndLongPrompts(t *testing.T) {
	cost := func(cfg model.Config, call event.Usage) float64 {
		total, known := cfg.ListPrice().Of(call)
		require.True(t, known)
		return total.InDollars()
	}
	claude := at("", "anthropic", "claude-sonnet-5-5")
	assert.Equal(t, 0.1, cost(claude, event.Usage{CacheReadTokens: 1e6}))
	assert.Equal(t, 2.5, cost(claude, event.Usage{CacheWriteTokens: 1e6}))
	gpt := at("", "openai", "gpt-5.5")
	assert.Equal(t, 1.36+3, cost(gpt, event.Usage{InputTokens: 272_000, OutputTokens: 100_000}))
	assert.Equal(t, 2+0.1, cost(gpt, event.Usage{InputTokens: 200_000, CacheReadTokens: 100_000}))
}

func TestAbilities(t *testing.T) {
	type abilities struct {
		window, output int
		sees, adaptive bool
	}
	for cfg, want := range map[model.Config]abilities{
		at("", "anthropic", "claude-sonnet-5-5"):                            {1_000_000, 128_000, true, true},
		at(gatewayURL, "openai", "bedrock/us.anthropic.claude-opus-4-6-v1"): {1_000_000, 128_000, true, true},
		at("", "anthropic", "claude-sonnet-4-5-20250929"):                   {200_000, 40_000, true, false},
		at("", "anthropic", "claude-sonnet-4-20250514"):                     {200_000, 0, true, false},
		at("", "anthropic", "claude-3-7-sonnet-latest"):                     {200_000, 0, true, false},
		at("", "anthropic", "claude-fable-9"):                               {200_000, 0, true, true},
		at("", "openai", "gpt-6.1-sol"):                                     {272_000, 128_000, true, false},
		at(gatewayURL, "openai", "gpt-5.5"):                                 {272_000, 128_000, true, false},
		at("https://api.deepseek.com", "openai", "deepseek-v4-pro"):         {1_000_000, 200_000, false, false},
		at("http://localhost:8000", "openai", "deepseek-v4-pro"):            {128_000, 0, true, false},

		{Model: "gpt-6.1-sol", ContextWindow: 5e5, MaxOutputTokens: 9, Images: "off"}: {5e5, 9, false, false},
	} {
		assert.Equal(t, want, abilities{cfg.Window(), cfg.OutputLimit(), cfg.SeesImages(), cfg.AdaptiveThinking()}, cfg)
	}
}

func TestAModelGetsTheNearestEffortThatItTakes(t *testing.T) {
	for _, c := range []struct{ provider, name, asked, sent string }{
		{"anthropic", "claude-sonnet-5-5", "", ""},
		{"anthropic", "claude-sonnet-5-5", "xhigh", "xhigh"},
		{"anthropic", "claude-sonnet-4-6", "xhigh", "high"},
		{"anthropic", "claude-sonnet-5-5", "none", "low"},
		{"anthropic", "claude-haiku-4-5", "high", ""},
		{"openai", "gpt-5.1", "", "medium"},
		{"openai", "gpt-4o", "high", ""},
		{"openai", "unknown", "", ""},
		{"openai", "unknown", "max", "max"},
	} {
		assert.Equal(t, c.sent, model.Config{Provider: c.provider, Model: c.name, Effort: c.asked}.EffortToSend(), c)
	}
}

func TestCloudCredentialsBelongAtTheirCloud(t *testing.T) {
	for _, c := range []struct {
		cloud, baseURL string
		elsewhere      bool
	}{
		{"bedrock", bedrockURL, false},
		{"vertex", "https://us-east5-aiplatform.googleapis.com" + vertexPath, false},
		{"azure", "https://a.openai.azure.com", false},
		{"azure", "http://a.openai.azure.com", true},
		{"azure", bedrockURL, true},
		{"vertex", gatewayURL + vertexPath, true},
		{"", gatewayURL, false},
	} {
		assert.Equal(t, c.elsewhere, model.Config{Cloud: c.cloud, BaseURL: c.baseURL}.SignsInElsewhere(), c)
	}
}
