package session

import (
	"context"
	"encoding/json"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/repoconfig"
	"github.com/handoff/handoff/internal/store"
)

// recordTerms logs the model, policy and rules of this run, since the settings may change afterwards.
func (c configurer) recordTerms(ctx context.Context, profile *repoconfig.Profile) error {
	chosen, err := c.session.runner.Settings.Model(ctx, c.session.task.Model)
	if err != nil {
		return err
	}
	stack, err := c.session.runner.Settings.Policy(ctx, c.session.repo)
	if err != nil {
		return err
	}
	terms := event.Terms{Provider: chosen.Provider, Model: chosen.Model}
	if profile != nil {
		terms.Profile = profile.File
		terms.ProfileLevel = profile.Level
	}
	for _, setting := range append(stack.Effective(), stack.EffectiveFirewall()...) {
		terms.Policy = append(terms.Policy, event.Term{Name: setting.Name, Value: setting.Value, From: setting.From})
	}
	terms.Rules, err = json.Marshal(c.session.task.Rules)
	if err != nil {
		return err
	}
	return c.session.save(ctx, store.Progress{Events: []event.Event{event.New(terms)}})
}
