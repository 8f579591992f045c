package api

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/handoff/handoff/internal/admin"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/web/internal/httpx"
)

// SpendFields are the sum of some model calls.
type SpendFields struct {
	Calls         int64    `json:"calls"`
	Tokens        int64    `json:"tokens"`
	CostUSD       *float64 `json:"cost_usd" doc:"Null if no call had a price. A lower bound if only some had"`
	UnpricedCalls int64    `json:"unpriced_calls"`
}

type usageAnswer struct {
	SpendFields
	InputTokens      int64 `json:"input_tokens" doc:"Without the cached ones"`
	OutputTokens     int64 `json:"output_tokens"`
	CacheReadTokens  int64 `json:"cache_read_tokens"`
	CacheWriteTokens int64 `json:"cache_write_tokens"`
}

func spendOf(s task.Spend) SpendFields {
	return SpendFields{
		Calls:         s.Calls,
		Tokens:        s.Tokens,
		CostUSD:       valueIf(s.Cost.InDollars(), !s.Unknown()),
		UnpricedCalls: s.Unpriced,
	}
}

func usageOf(u task.Usage) usageAnswer {
	return usageAnswer{spendOf(u.Spend), u.Input, u.Output, u.CacheRead, u.CacheWrite}
}

// valueIf returns nil, which is null in JSON, for a value that is not known.
func valueIf[T any](value T, known bool) *T {
	if known {
		return &value
	}
	return nil
}

type budgetsChange struct {
	TaskUSD     *float64 `json:"task_usd,omitempty" doc:"0 removes this bound, as it does the others"`
	MonthUSD    *float64 `json:"month_usd,omitempty"`
	TaskTokens  *int64   `json:"task_tokens,omitempty"`
	MonthTokens *int64   `json:"month_tokens,omitempty"`
	Unreviewed  *int     `json:"max_unreviewed,omitempty" doc:"A repository's cap on unreviewed pull requests"`
}

type budgetsAnswer struct {
	TaskUSD     float64     `json:"task_usd"`
	MonthUSD    float64     `json:"month_usd"`
	TaskTokens  int64       `json:"task_tokens"`
	MonthTokens int64       `json:"month_tokens"`
	Unreviewed  int         `json:"max_unreviewed"`
	Spent       SpendFields `json:"spent" doc:"In this calendar month, in UTC"`
}

func (h *handlers) routeBudgetAPI(api huma.API) {
	get := func(ctx context.Context, in *ScopePath) (budgetsAnswer, error) {
		a, err := h.budgets.Account(ctx, in.scope)
		return budgetsAnswer{
			a.Task.Cost.InDollars(),
			a.Month.Cost.InDollars(),
			a.Task.Tokens,
			a.Month.Tokens,
			a.Unreviewed,
			spendOf(a.Spent),
		}, err
	}
	for _, level := range []httpx.Level{httpx.InstanceLevel, httpx.RepositoryLevel} {
		register(api, scopedOperation(level, "GET /budgets", http.StatusOK, "Get the budgets"), get)
		register(api, scopedOperation(level, "PUT /budgets", http.StatusOK, "Change the budgets"),
			func(ctx context.Context, in *struct {
				ScopePath
				Body budgetsChange
			}) (budgetsAnswer, error) {
				if err := h.budgets.SetBudgets(ctx, in.scope, admin.BudgetChange(in.Body)); err != nil {
					return budgetsAnswer{}, err
				}
				return get(ctx, &in.ScopePath)
			})
	}
}
