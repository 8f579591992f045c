package settings

import (
	"cmp"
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

// Prices returns what each model costs: the price that an admin gave it, or else its list price.
func (s *Settings) Prices(ctx context.Context) (Prices, error) {
	models, err := s.Models(ctx)
	if err != nil {
		return nil, err
	}
	prices, err := s.OwnPrices(ctx)
	if err != nil {
		return nil, err
	}
	for _, m := range models {
		price := cmp.Or(prices.Of(m.Name()), m.ListPrice())
		for _, name := range append([]string{m.Name()}, m.FormerNames...) {
			if picked, _ := Pick(models, name); price != nil && picked.Is(m.Name()) {
				prices[strings.ToLower(name)] = *price
			}
		}
	}
	return prices, nil
}

// OwnPrices returns the prices that admins gave.
func (s *Settings) OwnPrices(ctx context.Context) (Prices, error) {
	prices := Prices{}
	err := s.Store.Setting(ctx, "prices", &prices)
	return prices, err
}

// SavePrice sets what a model's calls cost from now on. A nil price leaves it its list price, if it has one.
func (s *Settings) SavePrice(ctx context.Context, model string, price *task.Price) error {
	prices, err := s.OwnPrices(ctx)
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
