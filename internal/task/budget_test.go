package task_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/task"
)

func TestACallIsPricedByEachKindOfToken(t *testing.T) {
	price := &task.Price{
		Input:      task.Dollars(3),
		Output:     task.Dollars(15),
		CacheRead:  task.Dollars(0.3),
		CacheWrite: task.Dollars(3.75),
	}
	for name, c := range map[string]struct {
		price *task.Price
		call  event.Usage
		cost  task.Money
		known bool
	}{
		"every kind": {price, event.Usage{
			InputTokens: 1000, OutputTokens: 100, CacheReadTokens: 10, CacheWriteTokens: 1,
		}, 4_506_750, true},
		"an hour's cache":  {price, event.Usage{CacheWriteTokens: 3, LongCacheWriteTokens: 2}, 15_750, true},
		"no price":         {nil, event.Usage{InputTokens: 1000}, 0, false},
		"no counts":        {price, event.Usage{}, 0, false},
		"free":             {&task.Price{}, event.Usage{}, 0, true},
		"a negative count": {price, event.Usage{InputTokens: -5, OutputTokens: 10}, 150_000, true},
		"the dearest": {
			&task.Price{Input: task.Dollars(10_000)}, event.Usage{InputTokens: 2_000_000}, 20_000 * task.Dollar, true,
		},
	} {
		cost, known := c.price.Of(c.call)
		assert.Equal(t, c.cost, cost, name)
		assert.Equal(t, c.known, known, name)
	}
}

func TestOnlyNothingReadsAsNothing(t *testing.T) {
	for want, spend := range map[string]task.Spend{
		"$0.00":          {Calls: 1},
		"<$0.01":         {Calls: 1, Cost: 1},
		"$0.01":          {Calls: 1, Cost: task.Dollars(0.013)},
		"at least $0.00": {Calls: 2, Unpriced: 1, Cost: 4_506_750},
		"$0.05":          {Calls: 1, Cost: 5 * task.Cent},
		"$1,235.00":      {Calls: 1, Cost: task.Dollars(1234.996)},
		"unknown":        {Calls: 2, Unpriced: 2},
		"at least $1.50": {Calls: 2, Unpriced: 1, Cost: task.Dollars(1.5)},
	} {
		assert.Equal(t, want, spend.CostText())
	}
}

func TestAnAmountThatWasSetHasNoSpareZeros(t *testing.T) {
	for want, dollars := range map[string]float64{
		"$0.00": 0, "$0.05": 0.05, "$0.075": 0.075, "$0.0131": 0.0131, "$100.00": 100,
	} {
		assert.Equal(t, want, task.Dollars(dollars).String())
	}
}

func TestWhichBudgetStopsATask(t *testing.T) {
	spent := task.Spend{Calls: 1, Tokens: 1000, Cost: 2 * task.Dollar}
	each := func(b task.Budget) task.Account { return task.Account{Budgets: task.Budgets{Task: b}} }
	monthly := func(b task.Budget) task.Account { return task.Account{Budgets: task.Budgets{Month: b}, Spent: spent} }
	two := task.Budget{Cost: 2 * task.Dollar}
	ten := task.Budget{Cost: 10 * task.Dollar}
	priced := &task.Price{}
	for _, c := range []struct {
		ledger task.Ledger
		price  *task.Price
		want   string
	}{
		{task.Ledger{}, nil, ""},
		{task.Ledger{Instance: each(ten), Repository: monthly(ten)}, priced, ""},
		{task.Ledger{Instance: each(task.Budget{Tokens: 1001})}, nil, ""},
		{task.Ledger{Instance: each(two), Repository: each(ten)}, priced, "The task has spent its budget of $2.00."},
		{
			task.Ledger{Instance: each(ten), Repository: each(task.Budget{Tokens: 1000})}, priced,
			"The task has spent its budget of 1,000 tokens.",
		},
		{task.Ledger{Instance: monthly(two)}, priced, "Handoff's monthly budget of $2.00 is spent."},
		{task.Ledger{Repository: monthly(two)}, priced, "The monthly budget of $2.00 for acme/shop is spent."},
		{task.Ledger{Repository: monthly(ten)}, nil, "A budget in dollars applies, and the model small has no price."},
	} {
		got := ""
		if stop := c.ledger.Stop(task.Task{
			Repo:     "acme/shop",
			Spending: task.Spending{Usage: task.Usage{Spend: spent}},
		}, "small", c.price); stop != nil {
			got = stop.Cause
		}
		assert.Equal(t, c.want, got)
	}
}

func TestTheDefaultBudgetHoldsNoModelWithoutAPrice(t *testing.T) {
	ledger := task.Ledger{Instance: task.Account{Budgets: task.DefaultBudgets}}
	assert.Nil(t, ledger.Stop(task.Task{}, "local", nil))
	assert.False(t, ledger.NeedsUsage())
	var costly task.Task
	costly.Usage.Cost = 20 * task.Dollar
	assert.Equal(t, "The task has spent its budget of $20.00.", ledger.Stop(costly, "big", &task.Price{}).Cause)

	ledger.Repository.Task.Cost = 50 * task.Dollar
	assert.NotNil(t, ledger.Bar("acme/shop", "local", nil), "a budget that a person set still does")
}
