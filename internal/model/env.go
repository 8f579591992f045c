package model

import (
	"cmp"
	"net/url"
	"strconv"
	"strings"

	"github.com/handoff/handoff/internal/fault"
)

// KeyVariables lists every environment variable that can hold a model's key.
var KeyVariables = []string{
	"HANDOFF_MODEL_API_KEY",
	"ANTHROPIC_API_KEY",
	"OPENAI_API_KEY",
	"COPILOT_PROVIDER_API_KEY",
	"COPILOT_PROVIDER_BEARER_TOKEN",
}

// variables names the environment variable of each setting.
type variables map[setting]string

var (
	ownVariables = variables{
		providerSetting: "HANDOFF_MODEL_PROVIDER", modelSetting: "HANDOFF_MODEL",
		urlSetting: "HANDOFF_MODEL_BASE_URL", keySetting: "HANDOFF_MODEL_API_KEY",
	}
	copilotVariables = variables{
		providerSetting: "COPILOT_PROVIDER_TYPE", modelSetting: "COPILOT_MODEL",
		urlSetting: "COPILOT_PROVIDER_BASE_URL", keySetting: "COPILOT_PROVIDER_API_KEY",
	}
)

const windowVariable = "HANDOFF_MODEL_CONTEXT_WINDOW"

func (v variables) read(get func(string) string) Config {
	return Config{
		Provider: get(v[providerSetting]),
		Model:    get(v[modelSetting]),
		BaseURL:  get(v[urlSetting]),
		APIKey:   get(v[keySetting]),
	}
}

// FromEnv reads a configuration from environment variables. found is false when none of them is set. Copilot CLI's
// variables are used unless a HANDOFF_ variable names a provider, a base URL or a key.
func FromEnv(getenv func(string) string) (cfg Config, found bool, err error) {
	get := func(name string) string { return strings.TrimSpace(getenv(name)) }
	cfg = ownVariables.read(get)
	names := ownVariables
	copilot := copilotVariables.read(get)
	switch {
	case cfg.namesServer():
		cfg = cfg.withProviderKey(get)
	case copilot.namesServer():
		copilot.Model = cmp.Or(cfg.Model, copilot.Model)
		cfg = fromCopilot(copilot, get)
		names = copilotVariables
	default:
		cfg = cfg.withProviderKey(get)
		if cfg == (Config{}) {
			return cfg, false, nil
		}
		cfg.Model = cmp.Or(cfg.Model, copilot.Model)
	}
	cfg.Model = cmp.Or(cfg.Model, DefaultModel(cfg.Provider))
	if _, bad := cfg.validate(); bad != nil {
		return Config{}, true, fault.Permanent("", "%s: %w", names[bad.setting], bad.err)
	}
	if window := get(windowVariable); window != "" {
		cfg.ContextWindow, err = strconv.Atoi(window)
		if err != nil || cfg.ContextWindow <= 0 {
			return Config{}, true, fault.Permanent("",
				"%s: the context window must be a number of tokens, such as 128000", windowVariable)
		}
	}
	return cfg, true, nil
}

func (cfg Config) namesServer() bool { return cfg.Provider+cfg.BaseURL+cfg.APIKey != "" }

// withProviderKey fills in a missing key from the provider's own variable, such as ANTHROPIC_API_KEY. If the provider
// is missing too, it picks the first provider whose variable is set.
func (cfg Config) withProviderKey(get func(string) string) Config {
	for _, name := range Providers {
		if key := get(providers[name].keyVariable); key != "" && cmp.Or(cfg.Provider, name) == name {
			cfg.Provider = name
			cfg.APIKey = cmp.Or(cfg.APIKey, key)
		}
	}
	return cfg
}

// fromCopilot translates Copilot's provider types into Handoff's. As in Copilot, a key from another variable, such as
// OPENAI_API_KEY, is never sent to the configured URL.
func fromCopilot(cfg Config, get func(string) string) Config {
	cfg.Provider = cmp.Or(strings.ToLower(cfg.Provider), OpenAI)
	if cfg.Provider == "azure" {
		cfg.Provider = OpenAI
		if base, err := url.Parse(cfg.BaseURL); err == nil && strings.Trim(base.Path, "/") == "" {
			cfg.BaseURL = base.JoinPath("openai/v1").String()
		}
	}
	if cfg.Provider == OpenAI && get("COPILOT_PROVIDER_WIRE_API") == "responses" {
		cfg.Provider = OpenAIResponses
	}
	return cfg
}
