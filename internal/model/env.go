package model

import (
	"cmp"
	"net/url"
	"strconv"
	"strings"

	"github.com/handoff/handoff/internal/fault"
)

// KeyVariables lists the environment variables that can hold a model's key, or lead to a cloud's credentials.
var KeyVariables = []string{
	"HANDOFF_MODEL_API_KEY",
	"ANTHROPIC_API_KEY",
	"OPENAI_API_KEY",
	"COPILOT_PROVIDER_API_KEY",
	"COPILOT_PROVIDER_BEARER_TOKEN",
	"HANDOFF_MODEL_HEADERS",
	"IDENTITY_HEADER",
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

// tuningVariables apply whichever variables name the server.
var tuningVariables = variables{
	effortLevelSetting: "HANDOFF_MODEL_EFFORT", imagesSetting: "HANDOFF_MODEL_IMAGES",
	headersSetting: "HANDOFF_MODEL_HEADERS", cloudSetting: "HANDOFF_MODEL_CLOUD",
}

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
	cfg.Cloud = strings.ToLower(get(tuningVariables[cloudSetting]))
	names := ownVariables
	copilot := copilotVariables.read(get)
	switch {
	case cfg.Cloud != "": // A vendor's key that happens to be set is not for the cloud.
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
	cfg = cfg.WithDefaults()
	cfg.Effort = strings.ToLower(get(tuningVariables[effortLevelSetting]))
	cfg.Images = strings.ToLower(get(tuningVariables[imagesSetting]))
	cfg.Headers = get(tuningVariables[headersSetting])
	if _, bad := cfg.validate(); bad != nil {
		name := cmp.Or(names[bad.setting], tuningVariables[bad.setting])
		return Config{}, true, fault.Permanent("", "%s: %w", name, bad.err)
	}
	cfg.ContextWindow, err = readTokens(get, "HANDOFF_MODEL_CONTEXT_WINDOW", "context window")
	if err != nil {
		return Config{}, true, err
	}
	cfg.MaxOutputTokens, err = readTokens(get, "HANDOFF_MODEL_MAX_OUTPUT_TOKENS", "output limit")
	if err != nil {
		return Config{}, true, err
	}
	return cfg, true, nil
}

// readTokens returns zero for a variable that is not set.
func readTokens(get func(string) string, variable, meaning string) (int, error) {
	if get(variable) == "" {
		return 0, nil
	}
	tokens, err := strconv.Atoi(get(variable))
	if err != nil || tokens <= 0 {
		return 0, fault.Permanent("", "%s: the %s must be a number of tokens, such as 128000", variable, meaning)
	}
	return tokens, nil
}

func (cfg Config) namesServer() bool { return cfg.Provider+cfg.BaseURL+cfg.APIKey != "" }

// withProviderKey fills in a missing key from the provider's own variable, such as ANTHROPIC_API_KEY. If the provider
// is missing too, it picks the first provider whose variable is set.
func (cfg Config) withProviderKey(get func(string) string) Config {
	if cfg.Provider == "" && cfg.onAzure() {
		cfg.Provider = azureProvider(cfg.BaseURL)
	}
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
	wireAPI := get("COPILOT_PROVIDER_WIRE_API")
	if cfg.Provider == Azure {
		cfg.Provider = azureProvider(cfg.BaseURL)
		if wireAPI == "completions" {
			cfg.Provider = OpenAI
		}
		if base, err := url.Parse(cfg.BaseURL); err == nil && strings.Trim(base.Path, "/") == "" {
			cfg.BaseURL = base.JoinPath(azurePath).String()
		}
	}
	if cfg.Provider == OpenAI && wireAPI == "responses" {
		cfg.Provider = OpenAIResponses
	}
	return cfg
}
