package model

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/openai/openai-go/v3"

	"github.com/handoff/handoff/internal/fault"
)

// The providers. OpenAI means chat completions, which Ollama, vLLM and most gateways also speak.
const (
	Anthropic = "anthropic"
	OpenAI    = "openai"
)

// Providers lists the values of Config.Provider, in the order that FromEnv looks for their keys.
var Providers = []string{Anthropic, OpenAI}

// KeyVariables lists every environment variable that can hold a model's key.
var KeyVariables = []string{"HANDOFF_MODEL_API_KEY", "ANTHROPIC_API_KEY", "OPENAI_API_KEY", "COPILOT_PROVIDER_API_KEY", "COPILOT_PROVIDER_BEARER_TOKEN"}

type provider struct {
	keyVariable  string
	defaultModel string
	defaultURL   string
	connect      func(cfg Config, base url.URL) Client
}

var providers = map[string]provider{
	Anthropic: {"ANTHROPIC_API_KEY", anthropic.ModelClaudeSonnet5_5, "https://api.anthropic.com", newAnthropic},
	// Later models take tools over chat completions only with their reasoning turned off.
	OpenAI: {"OPENAI_API_KEY", openai.ChatModelGPT5_5, "https://api.openai.com", newOpenAI},
}

// Config says which model to use and how to reach it.
type Config struct {
	Provider string `json:"provider"`
	Model    string `json:"model"`
	// BaseURL is empty for the provider's own service.
	BaseURL string `json:"base_url,omitempty"`
	// APIKey may be empty when BaseURL is set.
	APIKey string `json:"api_key,omitempty"`
	// ContextWindow is how many tokens the model can read, or 0 for the provider's default.
	ContextWindow int `json:"context_window,omitempty"`
}

// Window returns how many tokens a request may hold.
func (cfg Config) Window() int {
	return cmp.Or(cfg.ContextWindow, 128_000)
}

// DefaultModel returns the model to suggest for a provider, or "" for an unknown provider.
func DefaultModel(provider string) string { return providers[provider].defaultModel }

// FromEnv reads a configuration from environment variables. found is false when none of them is set.
func FromEnv(getenv func(string) string) (cfg Config, found bool, err error) {
	get := func(name string) string { return strings.TrimSpace(getenv(name)) }
	cfg = Config{
		Provider: get("HANDOFF_MODEL_PROVIDER"),
		Model:    get("HANDOFF_MODEL"),
		BaseURL:  get("HANDOFF_MODEL_BASE_URL"),
		APIKey:   get("HANDOFF_MODEL_API_KEY"),
	}
	for _, name := range Providers {
		if key := get(providers[name].keyVariable); key != "" && cmp.Or(cfg.Provider, name) == name {
			cfg.Provider, cfg.APIKey = name, cmp.Or(cfg.APIKey, key)
		}
	}
	if cfg == (Config{}) {
		return cfg, false, nil
	}
	cfg.Model = cmp.Or(cfg.Model, DefaultModel(cfg.Provider))
	if _, bad := cfg.validate(); bad != nil {
		return Config{}, true, fault.Permanent("", "%s: %w", bad.variable, bad.err)
	}
	return cfg, true, nil
}

// New checks a configuration and returns its client. It sends nothing; Probe does.
func New(cfg Config) (Client, error) {
	cfg = Config{
		Provider: strings.TrimSpace(cfg.Provider),
		Model:    strings.TrimSpace(cfg.Model),
		BaseURL:  strings.TrimSpace(cfg.BaseURL),
		APIKey:   strings.TrimSpace(cfg.APIKey),
	}
	base, bad := cfg.validate()
	if bad != nil {
		return nil, fault.Permanent("", "%w", bad.err)
	}
	return providers[cfg.Provider].connect(cfg, *base), nil
}

// badSetting is a mistake in one field, with the environment variable that sets the field.
type badSetting struct {
	variable string
	err      error
}

// validate returns the base URL without a trailing slash.
// Its messages quote no value, because a key may have been pasted into the wrong field.
func (cfg Config) validate() (*url.URL, *badSetting) {
	p, known := providers[cfg.Provider]
	switch {
	case !known:
		return nil, &badSetting{"HANDOFF_MODEL_PROVIDER", fmt.Errorf("the provider must be %s", strings.Join(Providers, " or "))}
	case cfg.Model == "":
		return nil, &badSetting{"HANDOFF_MODEL", fmt.Errorf("the model name is required, such as %s", p.defaultModel)}
	case cfg.APIKey == "" && cfg.BaseURL == "":
		return nil, &badSetting{"HANDOFF_MODEL_API_KEY", errors.New("the API key is required unless a base URL is set")}
	case strings.ContainsFunc(cfg.APIKey, func(r rune) bool { return r <= ' ' || r > '~' }):
		return nil, &badSetting{"HANDOFF_MODEL_API_KEY", errors.New("the API key contains a space or an unusual character; copy it again")}
	}
	base, err := url.Parse(strings.TrimRight(cmp.Or(cfg.BaseURL, p.defaultURL), "/"))
	switch {
	case err != nil || base.Hostname() == "" || (base.Scheme != "http" && base.Scheme != "https"):
		return nil, &badSetting{"HANDOFF_MODEL_BASE_URL", errors.New("the base URL must be an http:// or https:// address, such as http://localhost:11434/v1")}
	case base.User != nil || base.RawQuery != "" || base.Fragment != "":
		return nil, &badSetting{"HANDOFF_MODEL_BASE_URL", errors.New("the base URL cannot hold a user name, password, query or fragment")}
	}
	return base, nil
}
