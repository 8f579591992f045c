package model

import (
	"cmp"
	"net"
	"net/url"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/model/catalogue"
)

const (
	openAIHost = "api.openai.com"
	azurePath  = "/openai/v1"
)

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

func (cfg Config) onBedrock() bool {
	host := cfg.host()
	return strings.HasPrefix(host, "bedrock-") &&
		(strings.HasSuffix(host, ".amazonaws.com") || strings.HasSuffix(host, ".api.aws"))
}

func (cfg Config) onVertex() bool {
	host := cfg.host()
	return strings.HasSuffix(host, "aiplatform.googleapis.com") ||
		strings.HasPrefix(host, "aiplatform.") && strings.HasSuffix(host, ".rep.googleapis.com")
}

// signsIn reports whether requests carry the machine's cloud credentials.
func (cfg Config) signsIn() bool { return cfg.Cloud != "" && cfg.APIKey == "" }

// SignsInElsewhere reports whether the machine's cloud credentials would go anywhere but to that cloud, over TLS, or to
// the machine itself.
func (cfg Config) SignsInElsewhere() bool {
	atCloud := map[string]bool{Bedrock: cfg.onBedrock(), Vertex: cfg.onVertex(), Azure: cfg.onAzure()}[cfg.Cloud]
	overTLS := strings.HasPrefix(strings.ToLower(cfg.BaseURL), "https://")
	isSafe := atCloud && overTLS || net.ParseIP(cfg.host()).IsLoopback()
	return cfg.signsIn() && !isSafe
}

// seller returns whose price list applies. The clouds charge the makers' prices, except for Claude in one region.
func (cfg Config) seller() catalogue.Seller {
	switch {
	case cfg.onBedrock() && strings.Contains(cfg.Model, "global."), cfg.host() == "aiplatform.googleapis.com":
		return catalogue.Anthropic
	case cfg.onBedrock(), cfg.onVertex():
		return catalogue.AnthropicRegional
	case cfg.onAzure() && cfg.Provider == Anthropic:
		return catalogue.Anthropic
	case cfg.onAzure():
		return catalogue.OpenAI
	}
	return sellers[cfg.host()]
}

// WireFormat returns the provider whose protocol is spoken. OpenAI's own service always gets the Responses API, because
// its newer models cannot both reason and call tools over chat completions.
func (cfg Config) WireFormat() string {
	if cfg.Provider == OpenAI && (cfg.host() == openAIHost || strings.HasSuffix(cfg.host(), "."+openAIHost)) {
		return OpenAIResponses
	}
	return cfg.Provider
}

// azureProvider returns the protocol of an Azure URL. Only chat completions are served under a deployment's path.
func azureProvider(baseURL string) string {
	switch {
	case strings.Contains(baseURL, "/deployments/"), strings.Contains(baseURL, "/chat/completions"):
		return OpenAI
	case strings.Contains(baseURL, ".azure.com/anthropic"):
		return Anthropic
	}
	return OpenAIResponses
}

// defaultPath returns the API's path on a host that was given without one, or "" for the wire format's own.
func (cfg Config) defaultPath() string {
	switch {
	case !cfg.onAzure() && cfg.Cloud != Azure:
		return ""
	case cfg.Provider == Anthropic:
		return "/anthropic"
	}
	return azurePath
}
