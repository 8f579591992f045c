package pages

import (
	"context"
	"net/url"
	"strconv"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/internal/admin"
	"github.com/handoff/handoff/internal/task"
)

type budgetsView struct {
	*tabView
	task.Account
	Form *form
	// Unpriced names the models that a budget in dollars cannot measure.
	Unpriced string
}

func (h *tabHandlers) budgetsTab(c *gin.Context, v *tabView) (any, error) {
	account, err := h.budgets.Account(c.Request.Context(), v.Scope)
	if err != nil {
		return nil, err
	}
	unpriced, err := h.unpricedModels(c.Request.Context())
	values := url.Values{}
	limits := map[string]string{
		"task_usd": account.Task.Cost.Exact(), "task_tokens": strconv.FormatInt(account.Task.Tokens, 10),
		"month_usd": account.Month.Cost.Exact(), "month_tokens": strconv.FormatInt(account.Month.Tokens, 10),
		"max_unreviewed": strconv.Itoa(account.Unreviewed),
	}
	for name, value := range limits {
		if value != "0" {
			values.Set(name, value)
		}
	}
	return budgetsView{v, account, v.restore(c, newForm(c, "budgets", values)), strings.Join(unpriced, ", ")}, err
}

func (h *tabHandlers) saveBudgets(c *gin.Context, v *tabView) error {
	dollars := func(name string) float64 {
		if amount := postedDollars(c, name); amount != nil {
			return *amount
		}
		return 0
	}
	return h.budgets.SetBudgets(c.Request.Context(), v.Scope, admin.BudgetChange{
		TaskUSD:     postedBound(c, "task_usd", dollars("task_usd")),
		MonthUSD:    postedBound(c, "month_usd", dollars("month_usd")),
		TaskTokens:  postedBound(c, "task_tokens", postedNumber[int64](c, "task_tokens")),
		MonthTokens: postedBound(c, "month_tokens", postedNumber[int64](c, "month_tokens")),
		Unreviewed:  postedBound(c, "max_unreviewed", postedNumber[int](c, "max_unreviewed")),
	})
}

// postedBound turns a typed 0 into -1, which the verb refuses. Whoever types 0 means "spend nothing", but a stored 0
// means "no limit".
func postedBound[N int | int64 | float64](c *gin.Context, name string, value N) *N {
	if value == 0 && strings.TrimSpace(c.PostForm(name)) != "" {
		value = -1
	}
	return &value
}

func (h *tabHandlers) unpricedModels(ctx context.Context) (names []string, err error) {
	models, err := h.settings.Models(ctx)
	if err != nil {
		return nil, err
	}
	prices, err := h.settings.Prices(ctx)
	if err != nil {
		return nil, err
	}
	for _, m := range models {
		if prices.Of(m.Name()) == nil {
			names = append(names, m.Name())
		}
	}
	return names, nil
}
