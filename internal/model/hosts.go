package model

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/model/catalogue"
)

const openAIHost = "api.openai.com"

var (
	sellers = map[string]catalogue.Seller{
		"api.anthropic.com":                 catalogue.Anthropic,
		openAIHost:                          catalogue.OpenAI,
		"generativelanguage.googleapis.com": catalogue.Google,
		"api.x.ai":                          catalogue.XAI,
		"api.deepseek.com":                  catalogue.DeepSeek,
		"api.mistral.ai":                    catalogue.Mistral,
		"api.groq.com":                      catalogue.Groq,
		"openrouter.ai":                     catalogue.OpenRouter,
	}
	azureDomains = []string{".openai.azure.com", ".cognitiveservices.azure.com", ".services.ai.azure.com"}
)

// host returns the name of the model's server, in lower case, or "" if the base URL is not valid.
func (cfg Config) host() string {
	base, err := url.Parse(cmp.Or(cfg.BaseURL, providers[cfg.Provider].defaultURL))
	if err != nil {
		return ""
	}
	return strings.ToLower(base.Hostname())
}

func (cfg Config) onAzure() bool {
	return slices.ContainsFunc(azureDomains, func(domain string) bool { return strings.HasSuffix(cfg.host(), domain) })
}

// seller returns whose price list applies. The clouds charge the makers' prices, except for Claude in one region.
func (cfg Config) seller() catalogue.Seller {
	host := cfg.host()
	onBedrock := strings.HasPrefix(host, "bedrock-") &&
		(strings.HasSuffix(host, ".amazonaws.com") || strings.HasSuffix(host, ".api.aws"))
	switch {
	case onBedrock && strings.Contains(cfg.Model, "global."), host == "aiplatform.googleapis.com":
		return catalogue.Anthropic
	case onBedrock, strings.HasSuffix(host, ".googleapis.com") && strings.Contains(host, "aiplatform."):
		return catalogue.AnthropicRegional
	case cfg.onAzure() && cfg.Provider == Anthropic:
		return catalogue.Anthropic
	case cfg.onAzure():
		return catalogue.OpenAI
	}
	return sellers[host]
}

// wireFormat returns the provider whose protocol to speak. OpenAI's own service always gets the Responses API, because
// its newer models cannot both reason and call tools over chat completions.
func (cfg Config) wireFormat() string {
	if cfg.Provider == OpenAI && cfg.host() == openAIHost {
		return OpenAIResponses
	}
	return cfg.Provider
}
