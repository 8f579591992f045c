package web

import (
	"context"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/internal/admin"
	"github.com/handoff/handoff/internal/task"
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

// valueIf makes a value that is not known null in JSON.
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

func (s *server) routeBudgetAPI(api huma.API) {
	get := func(ctx context.Context, in *ScopePath) (budgetsAnswer, error) {
		a, err := s.budgets.Account(ctx, in.scope)
		return budgetsAnswer{
			a.Task.Cost.InDollars(),
			a.Month.Cost.InDollars(),
			a.Task.Tokens,
			a.Month.Tokens,
			a.Unreviewed,
			spendOf(a.Spent),
		}, err
	}
	for _, level := range []scopeRoute{instanceRoute, repositoryRoute} {
		register(api, level.operation("GET /budgets", http.StatusOK, "Get the budgets"), get)
		register(api, level.operation("PUT /budgets", http.StatusOK, "Change the budgets"),
			func(ctx context.Context, in *struct {
				ScopePath
				Body budgetsChange
			}) (budgetsAnswer, error) {
				if err := s.budgets.SetBudgets(ctx, in.scope, admin.BudgetChange(in.Body)); err != nil {
					return budgetsAnswer{}, err
				}
				return get(ctx, &in.ScopePath)
			})
	}
}

type budgetsView struct {
	*tabView
	task.Account
	Form *form
	// Unpriced names the models that a budget in dollars cannot measure.
	Unpriced string
}

func (s *server) budgetsTab(c *gin.Context, v *tabView) (any, error) {
	account, err := s.budgets.Account(c.Request.Context(), v.Scope)
	if err != nil {
		return nil, err
	}
	models, err := s.listModels(c.Request.Context())
	var unpriced []string
	for _, m := range models.Models {
		if m.Price == nil {
			unpriced = append(unpriced, m.Name)
		}
	}
	values := url.Values{}
	for name, value := range map[string]string{
		"task_usd": account.Task.Cost.Exact(), "task_tokens": strconv.FormatInt(account.Task.Tokens, 10),
		"month_usd": account.Month.Cost.Exact(), "month_tokens": strconv.FormatInt(account.Month.Tokens, 10),
		"max_unreviewed": strconv.Itoa(account.Unreviewed),
	} {
		if value != "0" {
			values.Set(name, value)
		}
	}
	return budgetsView{v, account, v.restore(c, newForm(c, "budgets", values)), strings.Join(unpriced, ", ")}, err
}

func (s *server) saveBudgets(c *gin.Context, v *tabView) error {
	dollars := func(name string) float64 {
		if amount := postedDollars(c, name); amount != nil {
			return *amount
		}
		return 0
	}
	return s.budgets.SetBudgets(c.Request.Context(), v.Scope, admin.BudgetChange{
		TaskUSD:     postedBound(c, "task_usd", dollars("task_usd")),
		MonthUSD:    postedBound(c, "month_usd", dollars("month_usd")),
		TaskTokens:  postedBound(c, "task_tokens", postedNumber[int64](c, "task_tokens")),
		MonthTokens: postedBound(c, "month_tokens", postedNumber[int64](c, "month_tokens")),
		Unreviewed:  postedBound(c, "max_unreviewed", postedNumber[int](c, "max_unreviewed")),
	})
}

// postedBound has a typed 0 refused: whoever types it means "nothing", and it would mean "no bound".
func postedBound[N int | int64 | float64](c *gin.Context, name string, value N) *N {
	if value == 0 && strings.TrimSpace(c.PostForm(name)) != "" {
		value = -1
	}
	return &value
}
