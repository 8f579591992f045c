package admin

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/handoff/handoff/internal/model"
	"github.com/handoff/handoff/internal/refuse"
	"github.com/handoff/handoff/internal/settings"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/untrusted"
)

const (
	// minContextWindow catches a size that was given in thousands, such as 128 for 128000.
	minContextWindow = 2000
	// minOutputTokens catches the same mistake in the output limit.
	minOutputTokens = 256
	maxModelName    = 200
)

// ModelChange holds the settings of a model to change. A nil field keeps its value.
type ModelChange struct {
	// Model is the provider's name for the model. An empty APIKey keeps the stored key, as a nil one does.
	Provider, Model, BaseURL, APIKey *string
	// An empty Effort, Images, Cloud, Headers or Fallback removes that setting.
	Effort, Images, Cloud, Headers, Fallback *string
	ContextWindow, MaxOutputTokens           *int
	Price                                    *PriceChange
	MakeDefault                              bool
}

// FindModel returns a model, or an error that wraps store.ErrNotFound.
func (s *Models) FindModel(ctx context.Context, name string) (settings.Model, error) {
	m, known, err := s.lookUpModel(ctx, name)
	if err == nil && !known {
		err = fmt.Errorf("the model %q was %w", untrusted.Line(name, 100), store.ErrNotFound)
	}
	return m, err
}

func (s *Models) lookUpModel(ctx context.Context, name string) (m settings.Model, known bool, err error) {
	models, err := s.Settings.Models(ctx)
	if i := slices.IndexFunc(models, func(m settings.Model) bool { return m.Is(name) }); i >= 0 {
		return models[i], true, err
	}
	return m, false, err
}

// AddModel tests a new model with a tool call, and stores the model if it passes. An empty name means the provider's
// name for the model.
func (s *Models) AddModel(ctx context.Context, name string, change ModelChange) (settings.Model, error) {
	m := change.appliedTo(settings.Model{})
	name = untrusted.Pasted(name)
	if name != m.Model {
		m.Alias = name
	}
	if err := s.checkNewName(ctx, "name", m.Name()); err != nil {
		return settings.Model{}, err
	}
	return s.saveModel(ctx, settings.Model{}, m, change)
}

func (s *Models) checkNewName(ctx context.Context, field, name string) error {
	onlyPunctuation := name != "" && strings.Trim(name, ".-") == ""
	if utf8.RuneCountInString(name) > maxModelName || strings.ContainsAny(name, "\n\t") || onlyPunctuation {
		return refuse.Input(field, "A model's name is one line of up to %d characters, such as fast.", maxModelName)
	}
	_, known, err := s.lookUpModel(ctx, name)
	if known {
		return refuse.Input(field,
			"There is already a model named %s. Edit that one, or give this one another name.", name)
	}
	return err
}

// ChangeModel changes a model. A change to how it is reached is tested first. A model that goes by the provider's name
// is renamed when that changes.
func (s *Models) ChangeModel(ctx context.Context, name string, change ModelChange) (settings.Model, error) {
	before, err := s.FindModel(ctx, name)
	if err != nil {
		return before, err
	}
	m := change.appliedTo(before)
	if m.FromEnv && (m.Config != before.Config || m.Fallback != before.Fallback) {
		return before, refuse.Input("",
			"The model %s is set in the environment, so only its price can be changed here.", before.Name())
	}
	if !m.Is(before.Name()) {
		if err := s.checkNewName(ctx, "model", m.Name()); err != nil {
			return before, err
		}
		m.FormerNames = append(slices.DeleteFunc(slices.Clone(m.FormerNames), m.Is), before.Name())
	}
	return s.saveModel(ctx, before, m, change)
}

// RemoveModel deletes a stored model. The model from the environment cannot be removed.
func (s *Models) RemoveModel(ctx context.Context, name string) error {
	m, err := s.FindModel(ctx, name)
	if err != nil {
		return err
	}
	if m.FromEnv {
		return refuse.Input("", "The model %s is set in the environment, so it cannot be removed here.", m.Name())
	}
	repos, err := s.Store.Repositories(ctx)
	if err != nil {
		return err
	}
	models, err := s.Settings.Models(ctx)
	if err != nil {
		return err
	}
	isThis := func(name string) bool {
		picked, found := settings.Pick(models, name) // A repository may know it by a former name.
		return found && picked.Is(m.Name())
	}
	for _, repo := range repos {
		if isThis(repo.Rules.Model) {
			return refuse.Conflict("The model is the default of %s. Change that first.", repo.Name)
		}
		if isThis(repo.Rules.ReviewModel) {
			return refuse.Conflict("The model gives the second opinion in %s. Change that first.", repo.Name)
		}
	}
	return s.Settings.RemoveModel(ctx, name)
}

func (s *Models) saveModel(
	ctx context.Context, before, m settings.Model, change ModelChange,
) (settings.Model, error) {
	prices, err := s.Settings.OwnPrices(ctx)
	if err != nil {
		return before, err
	}
	price, err := change.Price.appliedTo(prices.Of(before.Name()), before.Config, m.Config)
	if err != nil {
		return before, err
	}
	if env := s.Settings.Env.Model; change.MakeDefault && env != nil && !m.FromEnv {
		return before, refuse.Input("", "The environment makes %s the default, so that cannot be changed here.",
			env.Model)
	}
	if err := s.checkFallback(ctx, before, m); err != nil {
		return before, err
	}
	if m.Config != before.Config || m.Provider == "" {
		if err := testModel(ctx, m.Config); err != nil {
			return before, err
		}
	}
	// The price is saved before the model, so that no call is made without a price.
	if change.Price != nil || before.Model != "" {
		if err := s.Settings.SavePrice(ctx, m.Name(), price); err != nil {
			return before, err
		}
	}
	if err := s.storeModel(ctx, before, m, change.MakeDefault); err != nil {
		return before, err
	}
	return m, s.Store.WakeWaiting(ctx)
}

func (s *Models) storeModel(ctx context.Context, before, m settings.Model, makeDefault bool) error {
	if m.FromEnv { // Only its price is stored.
		return nil
	}
	oldName := cmp.Or(before.Name(), m.Name())
	if err := s.Settings.ReplaceModel(ctx, oldName, m); err != nil {
		return err
	}
	if !m.Is(oldName) {
		if err := s.Settings.SavePrice(ctx, oldName, nil); err != nil {
			return err
		}
	}
	if makeDefault {
		return s.Settings.PreferModel(ctx, m)
	}
	return nil
}

func (s *Models) checkFallback(ctx context.Context, before, m settings.Model) error {
	if m.Fallback == "" || m.Fallback == before.Fallback {
		return nil
	}
	fallback, err := s.Settings.Model(ctx, m.Fallback)
	if err != nil {
		return refuse.Because("fallback", err)
	}
	if fallback.Is(before.Name()) {
		return refuse.Input("fallback", "A model cannot be its own fallback.")
	}
	return nil
}

// testModel checks a model's settings, and sends it a test request.
func testModel(ctx context.Context, config model.Config) error {
	switch {
	case config.ContextWindow != 0 && config.ContextWindow < minContextWindow:
		return refuse.Input("context_window", "The context window must be at least %d tokens, such as 128000.",
			minContextWindow)
	case config.MaxOutputTokens != 0 && config.MaxOutputTokens < minOutputTokens:
		return refuse.Input("max_output_tokens", "The output limit must be at least %d tokens, such as 32000.",
			minOutputTokens)
	}
	client, err := model.New(config)
	if err != nil {
		return refuse.Because("", err)
	}
	// The credentials belong to whoever runs the machine, and may open much more than a model.
	if config.SignsInElsewhere() {
		return refuse.Input("base_url", "The machine's credentials go only to the cloud's own https:// address. "+
			"A model behind a gateway can use them only if it is set in the environment.")
	}
	ctx, cancel := context.WithTimeout(ctx, testTimeout)
	defer cancel()
	if err := model.Probe(ctx, client); err != nil {
		return refuse.Because("", err)
	}
	return nil
}

func (c ModelChange) appliedTo(before settings.Model) settings.Model {
	m := before
	setPasted(&m.Provider, c.Provider)
	setPasted(&m.Model, c.Model)
	setPasted(&m.BaseURL, c.BaseURL)
	setPasted(&m.Cloud, c.Cloud)
	if m.Config != before.Config {
		m.Config = m.WithDefaults()
	}
	// The stored credentials are kept only for the same server, so that they are never sent anywhere else.
	isSameKind := (m.Provider == model.Anthropic) == (before.Provider == model.Anthropic)
	if !isSameKind || m.BaseURL != before.BaseURL {
		m.APIKey = ""
		m.Headers = ""
	}
	if m.Cloud != before.Cloud {
		m.APIKey = ""
	}
	key := ""
	setPasted(&key, c.APIKey)
	m.APIKey = cmp.Or(key, m.APIKey)
	setPasted(&m.Headers, c.Headers)
	setPasted(&m.Effort, c.Effort)
	setPasted(&m.Images, c.Images)
	setPasted(&m.Fallback, c.Fallback)
	set(&m.ContextWindow, c.ContextWindow)
	set(&m.MaxOutputTokens, c.MaxOutputTokens)
	return m
}
