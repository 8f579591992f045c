package session

import (
	"cmp"
	"context"

	"github.com/handoff/handoff/internal/agent"
	"github.com/handoff/handoff/internal/model"
	"github.com/handoff/handoff/internal/settings"
)

// loadModels returns every configured model, with the named one first. An effort, if given, is for that first one.
func loadModels(ctx context.Context, stored *settings.Settings, name, effort string) ([]agent.Model, error) {
	chosen, err := stored.Model(ctx, name)
	if err != nil {
		return nil, err
	}
	configured, err := stored.Models(ctx)
	if err != nil {
		return nil, err
	}
	var models []agent.Model
	for _, m := range append([]settings.Model{chosen}, configured...) {
		connected, err := connectModel(stored, m, effort)
		if err != nil {
			return nil, err
		}
		if fallback, found := settings.Pick(configured, m.Fallback); found && !fallback.Is(m.Name()) {
			spare, err := connectModel(stored, fallback, effort)
			if err != nil {
				return nil, err
			}
			connected.Fallback = &spare
		}
		models = append(models, connected)
		effort = ""
	}
	return models, nil
}

// connectModel returns a model that follows what admins change in its settings.
func connectModel(stored *settings.Settings, m settings.Model, effort string) (agent.Model, error) {
	configOf := func(m settings.Model) model.Config {
		m.Effort = cmp.Or(effort, m.Effort)
		return m.Config
	}
	connected, err := agent.NewModel(configOf(m))
	if err != nil {
		return connected, err
	}
	connected.Name = m.Name()
	connected.Client, err = model.Follow(configOf(m), func(ctx context.Context) (model.Config, error) {
		current, err := stored.Model(ctx, m.Name())
		return configOf(current), err
	})
	return connected, err
}
