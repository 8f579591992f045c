package sdkserver

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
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

// modelConfig returns the session's model: at its own provider, or else at the environment's.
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

// parseProvider goes through Copilot's variables, which say the same. No key of the environment's reaches its address.
func parseProvider(raw json.RawMessage, name string) (model.Config, error) {
	var p struct {
		Type, WireAPI, Transport, BaseURL, APIKey, BearerToken, ModelID, WireModel string
		MaxPromptTokens                                                            int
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
	config, _, err := model.FromEnv(func(variable string) string { return variables[variable] })
	if err != nil {
		_, problem, _ := strings.Cut(err.Error(), ": ") // The client knows of no variable.
		return config, errors.New(problem)
	}
	config.ContextWindow = p.MaxPromptTokens
	return config, nil
}

// models returns the session's model, and then those that its custom agents name, at the same provider.
func (s settings) models(warn func(kind, message string)) ([]agent.Model, error) {
	config, err := s.modelConfig()
	if err != nil {
		return nil, err
	}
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
			own.Client = &preferred{own: own, fallback: main, warn: warn}
		}
		models = append(models, own)
	}
	return models, nil
}

// preferred is a model that the provider may not have. Only a request can tell.
type preferred struct {
	own, fallback agent.Model
	warn          func(kind, message string)
	refused       atomic.Bool
}

// Complete turns to the session's model once the provider has refused this one.
func (p *preferred) Complete(ctx context.Context, request model.Request, onText func(string)) (model.Reply, error) {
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
