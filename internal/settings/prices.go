package settings

import (
	"context"
	"strings"

	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

// Prices maps a model's name, in lower case, to its price. Prices are stored apart from the models, so that the model
// from the environment can have one too.
type Prices map[string]task.Price

// Of returns nil for a model that has no price.
func (p Prices) Of(model string) *task.Price {
	if price, ok := p[strings.ToLower(model)]; ok {
		return &price
	}
	return nil
}

// Prices returns every price that is set.
func (s *Settings) Prices(ctx context.Context) (Prices, error) {
	prices := Prices{}
	err := s.Store.Setting(ctx, "prices", &prices)
	return prices, err
}

// SavePrice sets what a model's calls cost from now on. A nil price makes the cost unknown.
func (s *Settings) SavePrice(ctx context.Context, model string, price *task.Price) error {
	prices, err := s.Prices(ctx)
	if err != nil || price == nil && prices.Of(model) == nil {
		return err
	}
	return store.ChangeSetting(ctx, s.Store, "prices", func(stored *Prices) error {
		if *stored == nil {
			*stored = Prices{}
		}
		delete(*stored, strings.ToLower(model))
		if price != nil {
			(*stored)[strings.ToLower(model)] = *price
		}
		return nil
	})
}
