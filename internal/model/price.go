package model

import (
	"github.com/handoff/handoff/internal/model/catalogue"
	"github.com/handoff/handoff/internal/task"
)

func (cfg Config) listed() catalogue.Price { return catalogue.PriceOf(cfg.seller(), cfg.Model) }

// ListPrice returns the published price. It is nil for an unknown model, and on a server that publishes none.
func (cfg Config) ListPrice() *task.Price {
	listed := cfg.listed()
	price := priceOf(listed.Rates)
	if price != nil {
		price.Long = priceOf(listed.LongRates)
		price.LongAbove = int64(listed.LongAbove)
	}
	return price
}

func priceOf(rates *catalogue.Rates) *task.Price {
	if rates == nil {
		return nil
	}
	return &task.Price{
		Input:      task.Dollars(rates.Input),
		Output:     task.Dollars(rates.Output),
		CacheRead:  task.Dollars(rates.CacheRead),
		CacheWrite: task.Dollars(rates.CacheWrite),
	}
}

// CachePrices returns the cache prices that go with an input price. They are in the proportions of the published
// prices, or else the same as the input price.
func (cfg Config) CachePrices(input task.Money) (read, write task.Money) {
	rates := catalogue.UsualRates(cfg.seller(), cfg.Model)
	if rates == nil || rates.Input == 0 {
		return input, input
	}
	scale := input.InDollars() / rates.Input
	return task.Dollars(scale * rates.CacheRead), task.Dollars(scale * rates.CacheWrite)
}
