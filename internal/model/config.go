package model

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/fault"
)

// The providers. OpenAI means the chat completions API, which Ollama, vLLM and most gateways also offer.
const (
	Anthropic       = "anthropic"
	OpenAI          = "openai"
	OpenAIResponses = "openai-responses"
)

// Providers lists the values of Config.Provider, in the order that FromEnv looks for their keys.
var Providers = []string{Anthropic, OpenAI, OpenAIResponses}

// provider holds a provider's defaults.
type provider struct {
	keyVariable  string
	defaultModel string
	defaultURL   string
	window       int
}

var providers = map[string]provider{
	Anthropic: {"ANTHROPIC_API_KEY", "claude-sonnet-5-5", "https://api.anthropic.com", 200_000},
	// Models after gpt-5.5 accept tools over chat completions only with their reasoning turned off.
	OpenAI:          {"OPENAI_API_KEY", "gpt-5.5", "https://api.openai.com", 272_000},
	OpenAIResponses: {"OPENAI_API_KEY", "gpt-6.1-sol", "https://api.openai.com", 272_000},
}

var constructors = map[string]func(cfg Config, base url.URL) Client{
	Anthropic:       newAnthropic,
	OpenAI:          newOpenAI,
	OpenAIResponses: newResponses,
}

// Config says which model to use and how to reach it.
type Config struct {
	Provider string `json:"provider"`
	Model    string `json:"model"`
	// BaseURL is empty for the provider's own service.
	BaseURL string `json:"base_url,omitempty"`
	// APIKey may be empty when BaseURL is set.
	APIKey string `json:"api_key,omitempty"`
	// ContextWindow is how many tokens the model can read. Zero means the default that Window returns.
	ContextWindow int `json:"context_window,omitempty"`
	// MaxOutputTokens is how many tokens a reply may have. Zero means the default that OutputLimit returns.
	MaxOutputTokens int `json:"max_output_tokens,omitempty"`
	// Effort is one of Efforts, or empty for the model's default. Requests carry what EffortToSend makes of it.
	Effort string `json:"effort,omitempty"`
	// Images is ImagesOn, ImagesOff, or empty to go by the catalogue.
	Images string `json:"images,omitempty"`
	// Cloud is one of Clouds, to sign in with the machine's own credentials for that cloud, or else empty.
	Cloud string `json:"cloud,omitempty"`
	// Headers are added to every request. Each is a line such as "X-Team: payments".
	Headers string `json:"headers,omitempty"`
}

// DefaultModel returns the model to suggest for a provider, or "" for an unknown provider.
func DefaultModel(provider string) string { return providers[provider].defaultModel }

// WithDefaults fills in the provider and the model where a person left them out. It also picks the Responses API for
// OpenAI's models at OpenAI and on Azure.
func (cfg Config) WithDefaults() Config {
	isOpenAIModel := cfg.Model == "" || cfg.ListPrice() != nil
	switch {
	case cfg.Provider == "" && (cfg.Cloud == Bedrock || cfg.Cloud == Vertex):
		cfg.Provider = Anthropic
	case cfg.Provider == "" && (cfg.Cloud == Azure || cfg.onAzure()):
		cfg.Provider = azureProvider(cfg.BaseURL)
	case cfg.Provider == OpenAI && cfg.onAzure() && isOpenAIModel:
		cfg.Provider = azureProvider(cfg.BaseURL)
	}
	cfg.Provider = cfg.WireFormat()
	if cfg.Model == "" && cfg.Cloud == Bedrock {
		cfg.Model = "global.anthropic." + DefaultModel(Anthropic)
	}
	cfg.Model = cmp.Or(cfg.Model, DefaultModel(cfg.Provider))
	return cfg
}

// New validates a configuration and returns its client. It sends no request. Use Probe to test the connection.
func New(cfg Config) (Client, error) {
	for _, text := range []*string{&cfg.Provider, &cfg.Model, &cfg.BaseURL, &cfg.APIKey} {
		*text = strings.TrimSpace(*text)
	}
	base, bad := cfg.validate()
	if bad != nil {
		return nil, fault.Permanent("", "%w", bad.err)
	}
	cfg.Provider = cfg.WireFormat()
	base.RawQuery = "" // The transport adds it, after the wire format has added its path.
	base.Path = cmp.Or(strings.TrimRight(base.Path, "/"), cfg.defaultPath())
	return constructors[cfg.Provider](cfg, *base), nil
}

// setting identifies a field of Config.
type setting int

const (
	providerSetting setting = iota
	modelSetting
	urlSetting
	keySetting
	effortLevelSetting
	imagesSetting
	cloudSetting
	headersSetting
)

// badSetting is a mistake in one field.
type badSetting struct {
	setting setting
	err     error
}

func invalid(s setting, format string, args ...any) *badSetting {
	return &badSetting{s, fmt.Errorf(format, args...)}
}

// validate checks the configuration and returns the base URL. Its messages quote no value, because a key may have been
// pasted into the wrong field.
func (cfg Config) validate() (*url.URL, *badSetting) {
	p, known := providers[cfg.Provider]
	switch {
	case !known:
		return nil, invalid(providerSetting, "the provider must be one of %s", strings.Join(Providers, ", "))
	case cfg.Model == "":
		return nil, invalid(modelSetting, "the model name is required, such as %s", p.defaultModel)
	case cfg.APIKey == "" && cfg.BaseURL == "" && cfg.Cloud == "":
		return nil, invalid(keySetting, "the API key is required unless a base URL is set")
	case strings.ContainsFunc(cfg.APIKey, func(r rune) bool { return r <= ' ' || r > '~' }):
		return nil, invalid(keySetting, "the API key contains a space or an unusual character; copy it again")
	case cfg.Images != "" && cfg.Images != ImagesOn && cfg.Images != ImagesOff:
		return nil, invalid(imagesSetting, "images must be %s or %s", ImagesOn, ImagesOff)
	}
	if err := CheckEffort(cfg.Effort); err != nil {
		return nil, &badSetting{effortLevelSetting, err}
	}
	if _, err := ParseHeaders(cfg.Headers); err != nil {
		return nil, &badSetting{headersSetting, err}
	}
	if bad := cfg.validateCloud(); bad != nil {
		return nil, bad
	}
	base, err := url.Parse(strings.TrimRight(cmp.Or(cfg.BaseURL, p.defaultURL), "/"))
	switch {
	case err != nil || base.Hostname() == "" || (base.Scheme != "http" && base.Scheme != "https"):
		return nil, invalid(urlSetting,
			"the base URL must be an http:// or https:// address, such as http://localhost:11434/v1")
	case base.User != nil || base.Fragment != "" || !isAPIVersion(base.RawQuery):
		return nil, invalid(urlSetting,
			"the base URL cannot hold a user name, a password, a fragment, or any query but api-version")
	}
	return base, nil
}

// isAPIVersion reports whether a query holds nothing but Azure's api-version. Any other parameter could be a key, and
// the base URL is not kept secret.
func isAPIVersion(query string) bool {
	return query == "" || strings.HasPrefix(query, "api-version=") && !strings.ContainsAny(query, "&; ")
}

func (cfg Config) validateCloud() *badSetting {
	switch {
	case cfg.Cloud == "":
		return nil
	case !slices.Contains(Clouds, cfg.Cloud):
		return invalid(cloudSetting, "the cloud must be one of %s", strings.Join(Clouds, ", "))
	case cfg.Cloud != Azure && cfg.Provider != Anthropic:
		return invalid(providerSetting, "the provider must be %s on %s", Anthropic, cfg.Cloud)
	case cfg.Cloud != Bedrock && cfg.APIKey != "":
		return invalid(keySetting, "give an API key or a cloud to sign in to, not both")
	case cfg.BaseURL == "", cfg.Cloud == Vertex && !strings.Contains(cfg.BaseURL, "/locations/"):
		return invalid(urlSetting, "%s needs a base URL such as %s", cfg.Cloud, exampleURLs[cfg.Cloud])
	}
	return nil
}
