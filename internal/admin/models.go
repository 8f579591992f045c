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
	// minContextWindow catches a size that was given in thousands.
	minContextWindow = 2000
	maxModelName     = 200
	maxPrice         = 10_000
)

// ModelChange holds the settings of a model to change. A nil field keeps its value.
type ModelChange struct {
	// Model is the provider's name for it. An empty APIKey keeps the key too.
	Provider, Model, BaseURL, APIKey *string
	ContextWindow                    *int
	Price                            *PriceChange
	MakeDefault                      bool
}

// PriceChange is a whole price, in dollars for a million tokens. With no field set, the price is unknown.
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

// AddModel sends a new model one small request, and stores it if it answers. Without a name it goes by the provider's.
func (s *Models) AddModel(ctx context.Context, name string, change ModelChange) (settings.Model, error) {
	config := change.appliedTo(model.Config{})
	name = cmp.Or(untrusted.Pasted(name), config.Model)
	if utf8.RuneCountInString(name) > maxModelName || strings.ContainsAny(name, "\n\t") ||
		strings.Trim(name, ".-") == "" && name != "" {
		return settings.Model{}, refuse.Input("name",
			"A model's name is one line of up to %d characters, such as fast.", maxModelName)
	}
	if _, known, err := s.lookUpModel(ctx, name); err != nil || known {
		return settings.Model{}, cmp.Or(err, refuse.Input("name",
			"There is already a model named %s. Edit that one, or give this one another name.", name))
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

// RemoveModel deletes a model that Settings has.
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
	if err == nil {
		err = s.checkModel(ctx, before, m, change.MakeDefault)
	}
	if err == nil && change.Price != nil { // First, so that no call is made without it.
		err = s.Settings.SavePrice(ctx, name, price)
	}
	switch {
	case err != nil || m.FromEnv:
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
	if err == nil {
		err = model.Probe(ctx, client)
	}
	if err != nil {
		return refuse.Because("", err)
	}
	return nil
}

func (c ModelChange) appliedTo(before model.Config) model.Config {
	config := before
	config.APIKey = ""
	for field, given := range map[*string]*string{&config.Provider: c.Provider, &config.Model: c.Model, &config.BaseURL: c.BaseURL, &config.APIKey: c.APIKey} {
		setPasted(field, given)
	}
	set(&config.ContextWindow, c.ContextWindow)
	// A key goes only to the address that it was given for.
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
		{"price.input", c.Input, &price.Input}, {"price.output", c.Output, &price.Output},
		{"price.cache_read", cmp.Or(c.CacheRead, c.Input), &price.CacheRead}, {"price.cache_write", cmp.Or(c.CacheWrite, c.Input), &price.CacheWrite},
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
