package session

import (
	"context"
	"encoding/json"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/repoconfig"
	"github.com/handoff/handoff/internal/store"
)

// recordTerms logs the model, policy and rules of this run, since the settings may change afterwards.
func (s *session) recordTerms(ctx context.Context, profile *repoconfig.Profile) error {
	chosen, err := s.runner.Settings.Model(ctx, s.task.Model)
	if err != nil {
		return err
	}
	stack, err := s.runner.Settings.Policy(ctx, s.repo)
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
	terms.Rules, err = json.Marshal(s.task.Rules)
	if err != nil {
		return err
	}
	return s.save(ctx, store.Progress{Events: []event.Event{event.New(terms)}})
}
