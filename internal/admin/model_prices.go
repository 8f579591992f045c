package admin

import (
	"github.com/handoff/handoff/internal/model"
	"github.com/handoff/handoff/internal/refuse"
	"github.com/handoff/handoff/internal/task"
)

const maxPrice = 10_000

// PriceChange replaces a model's whole price, in dollars for a million tokens. With no field set, the model has its
// list price, if there is one. A cache price that is not set follows the input price.
type PriceChange struct{ Input, Output, CacheRead, CacheWrite *float64 }

// appliedTo returns the price to store, or nil, when a model changes from before to after. c and old may be nil.
func (c *PriceChange) appliedTo(old *task.Price, before, after model.Config) (*task.Price, error) {
	price := old
	if c != nil {
		var err error
		price, err = c.parse(old, after)
		if err != nil {
			return nil, err
		}
	}
	// A price that was left as it stood belongs to the model that is being replaced.
	isUntouched := old != nil && price != nil && old.Input == price.Input && old.Output == price.Output
	if isUntouched && after.Model != before.Model && after.ListPrice() != nil {
		return nil, nil
	}
	return price, nil
}

func (c PriceChange) parse(old *task.Price, config model.Config) (*task.Price, error) {
	if c == (PriceChange{}) {
		return nil, nil
	}
	for _, part := range []struct {
		field    string
		given    *float64
		required bool
	}{
		{"price.input", c.Input, true},
		{"price.output", c.Output, true},
		{"price.cache_read", c.CacheRead, false},
		{"price.cache_write", c.CacheWrite, false},
	} {
		if part.given == nil && part.required {
			return nil, refuse.Input(part.field, "A price needs both input and output. Enter 0 for what is free.")
		}
		if part.given != nil && !isAmount(*part.given, maxPrice) {
			return nil, refuse.Input(part.field, "A price is from 0 to %s dollars for a million tokens, such as 3.75.",
				task.Grouped(maxPrice))
		}
	}
	price := task.Price{Input: task.Dollars(*c.Input), Output: task.Dollars(*c.Output)}
	price.CacheRead, price.CacheWrite = config.CachePrices(price.Input)
	// A cache price that only repeated the old input price does not stay behind when that changes.
	isLeftOver := func(given float64, stored task.Money) bool {
		return old.Input != price.Input && stored == old.Input && task.Dollars(given) == stored
	}
	if c.CacheRead != nil && (old == nil || !isLeftOver(*c.CacheRead, old.CacheRead)) {
		price.CacheRead = task.Dollars(*c.CacheRead)
	}
	if c.CacheWrite != nil && (old == nil || !isLeftOver(*c.CacheWrite, old.CacheWrite)) {
		price.CacheWrite = task.Dollars(*c.CacheWrite)
	}
	return &price, nil
}
