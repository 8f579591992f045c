package sdkserver

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/handoff/handoff/internal/agent"
	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/model"
)

func defaultModel() (model.Config, error) {
	config, found, err := model.FromEnv(os.Getenv)
	if !found {
		err = errors.New("a model key is needed, since Handoff cannot use the models of a Copilot plan: " +
			"give the session a provider, or set ANTHROPIC_API_KEY, OPENAI_API_KEY or the HANDOFF_MODEL_* variables")
	}
	return config, err
}

// modelConfig returns the session's model. It uses the session's provider if one is given, and otherwise
// the one in the environment.
func (s settings) modelConfig() (config model.Config, err error) {
	name := s.Model
	if name == "auto" {
		name = ""
	}
	if len(s.Provider) == 0 || string(s.Provider) == "null" {
		config, err = defaultModel()
		config.Model = cmp.Or(name, config.Model)
		return config, err
	}
	config, err = parseProvider(s.Provider, name)
	if err != nil {
		err = fmt.Errorf("provider: %w", err)
	}
	return config, err
}

// parseProvider reads a session's provider by translating it to the equivalent COPILOT_PROVIDER_* variables. It never
// reads the real environment, so no key from there is sent to the client's URL.
func parseProvider(raw json.RawMessage, name string) (model.Config, error) {
	var p struct {
		Type, WireAPI, Transport, BaseURL, APIKey, BearerToken, ModelID, WireModel string
		MaxPromptTokens, MaxOutputTokens                                           int
		Headers                                                                    map[string]string
	}
	// Azure's v1 API needs no version, and modelProvider is only a label.
	_, err := decodeFields(raw, &p, "azure", "modelProvider")
	switch {
	case err != nil:
		return model.Config{}, err
	case p.BaseURL == "":
		return model.Config{}, errors.New("baseUrl is required")
	case p.Transport != "" && p.Transport != "http":
		return model.Config{}, errors.New("the only transport is http")
	case p.BearerToken != "" && p.Type == model.Anthropic:
		return model.Config{}, errors.New("the type anthropic takes an apiKey, and no bearerToken")
	}
	variables := map[string]string{
		"COPILOT_PROVIDER_TYPE":     p.Type,
		"COPILOT_PROVIDER_WIRE_API": p.WireAPI,
		"COPILOT_PROVIDER_BASE_URL": p.BaseURL,
		"COPILOT_PROVIDER_API_KEY":  cmp.Or(p.BearerToken, p.APIKey),
		"COPILOT_MODEL":             cmp.Or(p.WireModel, name, p.ModelID),
	}
	for _, header := range slices.Sorted(maps.Keys(p.Headers)) {
		line := header + ": " + p.Headers[header]
		if strings.Contains(line, "\n") {
			return model.Config{}, errors.New("a header cannot hold a line break")
		}
		variables["HANDOFF_MODEL_HEADERS"] += line + "\n"
	}
	config, _, err := model.FromEnv(func(variable string) string { return variables[variable] })
	if err != nil {
		// Drop the variable's name, which would mean nothing to the client.
		_, problem, _ := strings.Cut(err.Error(), ": ")
		return config, errors.New(problem)
	}
	config.ContextWindow = p.MaxPromptTokens
	config.MaxOutputTokens = max(0, p.MaxOutputTokens)
	return config, nil
}

// models returns the session's model, followed by the models that its custom agents name. All use the same provider.
func (s settings) models(warn func(kind, message string)) ([]agent.Model, error) {
	config, err := s.modelConfig()
	if err != nil {
		return nil, err
	}
	config.Effort = cmp.Or(s.ReasoningEffort, config.Effort)
	allowed := func(name string) bool { return s.AllowedModels == nil || slices.Contains(s.AllowedModels, name) }
	if !allowed(s.Model) && !allowed(config.Model) {
		return nil, fmt.Errorf("the model %s is not among allowedModels", config.Model)
	}
	main, err := agent.NewModel(config)
	if err != nil {
		return nil, err
	}
	models := []agent.Model{main}
	for _, custom := range s.options.CustomAgents {
		if custom.Model == "" || !allowed(custom.Model) {
			continue
		}
		config.Model = custom.Model
		own, err := agent.NewModel(config)
		if err != nil {
			return nil, err
		}
		required := func(a agent.CustomAgent) bool { return a.Model == custom.Model && a.RequiresModel() }
		if !slices.ContainsFunc(s.options.CustomAgents, required) {
			own.Client = &fallbackClient{own: own, fallback: main, warn: warn}
		}
		models = append(models, own)
	}
	return models, nil
}

// fallbackClient calls a custom agent's preferred model. Only a request can show whether the provider has that model.
type fallbackClient struct {
	own, fallback agent.Model
	warn          func(kind, message string)
	refused       atomic.Bool
}

// Complete calls the preferred model. Once the provider has refused that model, it uses the session's model instead.
func (p *fallbackClient) Complete(
	ctx context.Context, request model.Request, onText func(string),
) (model.Reply, error) {
	if !p.refused.Load() {
		reply, err := p.own.Client.Complete(ctx, request, onText)
		if err == nil || fault.Of(err).Kind != fault.Deterministic || errors.Is(err, model.ErrContextFull) {
			return reply, err
		}
		p.refused.Store(true)
		p.warn("model", fmt.Sprintf("%s takes the place of %s: %v", p.fallback.Name, p.own.Name, err))
	}
	return p.fallback.Client.Complete(ctx, request, onText)
}
