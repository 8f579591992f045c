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
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/untrusted"
)

const (
	// minContextWindow catches a size that was given in thousands, such as 128 for 128000.
	minContextWindow = 2000
	maxModelName     = 200
	maxPrice         = 10_000
)

// ModelChange holds the settings of a model to change. A nil field keeps its value.
type ModelChange struct {
	// Model is the provider's name for the model. An empty APIKey keeps the stored key, as a nil one does.
	Provider, Model, BaseURL, APIKey *string
	ContextWindow                    *int
	Price                            *PriceChange
	MakeDefault                      bool
}

// PriceChange replaces a model's whole price, in dollars for a million tokens. With no field set, the price is unknown.
type PriceChange struct{ Input, Output, CacheRead, CacheWrite *float64 }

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

// AddModel sends a small request to a new model, and stores the model if it answers. An empty name means the provider's
// name for the model.
func (s *Models) AddModel(ctx context.Context, name string, change ModelChange) (settings.Model, error) {
	config := change.appliedTo(model.Config{})
	name = cmp.Or(untrusted.Pasted(name), config.Model)
	onlyPunctuation := name != "" && strings.Trim(name, ".-") == ""
	if utf8.RuneCountInString(name) > maxModelName || strings.ContainsAny(name, "\n\t") || onlyPunctuation {
		return settings.Model{}, refuse.Input("name",
			"A model's name is one line of up to %d characters, such as fast.", maxModelName)
	}
	_, known, err := s.lookUpModel(ctx, name)
	if err != nil {
		return settings.Model{}, err
	}
	if known {
		return settings.Model{}, refuse.Input("name",
			"There is already a model named %s. Edit that one, or give this one another name.", name)
	}
	return s.saveModel(ctx, name, settings.Model{}, change)
}

// ChangeModel changes a model. A change to how it is reached is tested first.
func (s *Models) ChangeModel(ctx context.Context, name string, change ModelChange) (settings.Model, error) {
	before, err := s.FindModel(ctx, name)
	if err != nil {
		return before, err
	}
	return s.saveModel(ctx, before.Name(), before, change)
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
	return s.Settings.RemoveModel(ctx, name)
}

func (s *Models) saveModel(
	ctx context.Context, name string, before settings.Model, change ModelChange,
) (settings.Model, error) {
	m := settings.Model{Config: change.appliedTo(before.Config), FromEnv: before.FromEnv}
	if name != m.Model {
		m.Alias = name
	}
	price, err := change.Price.parse()
	if err != nil {
		return before, err
	}
	if err := s.checkModel(ctx, before, m, change.MakeDefault); err != nil {
		return before, err
	}
	// The price is saved before the model, so that no call is made without a price.
	if change.Price != nil {
		if err := s.Settings.SavePrice(ctx, name, price); err != nil {
			return before, err
		}
	}
	switch {
	case m.FromEnv: // Only its price is stored.
	case change.MakeDefault:
		err = s.Settings.PreferModel(ctx, m)
	case m != before:
		err = s.Settings.SaveModel(ctx, m)
	}
	if err != nil {
		return before, err
	}
	return m, s.Store.WakeWaiting(ctx)
}

// checkModel refuses a change to what the environment sets, and sends a test request if the model's settings changed.
func (s *Models) checkModel(ctx context.Context, before, m settings.Model, makeDefault bool) error {
	changed := m.Config != before.Config || m.Provider == ""
	switch env := s.Settings.Env.Model; {
	case m.FromEnv && changed:
		return refuse.Input("", "The model %s is set in the environment, so only its price can be changed here.",
			before.Name())
	case makeDefault && env != nil && !m.FromEnv:
		return refuse.Input("", "The environment makes %s the default, so that cannot be changed here.", env.Model)
	case !changed:
		return nil
	case m.ContextWindow != 0 && m.ContextWindow < minContextWindow:
		return refuse.Input("context_window", "The context window must be at least %d tokens, such as 128000.",
			minContextWindow)
	}
	ctx, cancel := context.WithTimeout(ctx, testTimeout)
	defer cancel()
	client, err := model.New(m.Config)
	if err != nil {
		return refuse.Because("", err)
	}
	if err := model.Probe(ctx, client); err != nil {
		return refuse.Because("", err)
	}
	return nil
}

func (c ModelChange) appliedTo(before model.Config) model.Config {
	config := before
	config.APIKey = ""
	setPasted(&config.Provider, c.Provider)
	setPasted(&config.Model, c.Model)
	setPasted(&config.BaseURL, c.BaseURL)
	setPasted(&config.APIKey, c.APIKey)
	set(&config.ContextWindow, c.ContextWindow)
	// The stored key is kept only for the same provider and address, so that it is never sent anywhere else.
	if config.Provider == before.Provider && config.BaseURL == before.BaseURL {
		config.APIKey = cmp.Or(config.APIKey, before.APIKey)
	}
	config.Model = cmp.Or(config.Model, model.DefaultModel(config.Provider))
	return config
}

func (c *PriceChange) parse() (*task.Price, error) {
	if c == nil || *c == (PriceChange{}) {
		return nil, nil
	}
	var price task.Price
	for _, part := range []struct {
		field string
		given *float64
		into  *task.Money
	}{
		{"price.input", c.Input, &price.Input},
		{"price.output", c.Output, &price.Output},
		{"price.cache_read", cmp.Or(c.CacheRead, c.Input), &price.CacheRead},
		{"price.cache_write", cmp.Or(c.CacheWrite, c.Input), &price.CacheWrite},
	} {
		if part.given == nil {
			return nil, refuse.Input(part.field, "A price needs both input and output. Enter 0 for what is free.")
		}
		if !isAmount(*part.given, maxPrice) {
			return nil, refuse.Input(part.field, "A price is from 0 to %s dollars for a million tokens, such as 3.75.",
				task.Grouped(maxPrice))
		}
		*part.into = task.Dollars(*part.given)
	}
	return &price, nil
}
