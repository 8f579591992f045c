package admin

import (
	"context"
	"time"

	"github.com/handoff/handoff/internal/refuse"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

const (
	maxBudgetDollars = 1_000_000
	maxBudgetTokens  = 1e15
	maxUnreviewed    = 10_000
)

// BudgetChange holds the limits to change. A nil field keeps its value, and zero removes the limit.
type BudgetChange struct {
	TaskUSD, MonthUSD       *float64
	TaskTokens, MonthTokens *int64
	Unreviewed              *int
}

// Account returns the budgets of the instance or of a repository, and what it has spent this month.
func (s *Budgets) Account(ctx context.Context, scope store.Scope) (account task.Account, err error) {
	scope, err = s.Repositories.Scope(ctx, scope)
	if err != nil {
		return account, err
	}
	account.Budgets, err = s.Store.Budgets(ctx, scope)
	if err != nil {
		return account, err
	}
	account.Spent, err = s.Store.Spent(ctx, scope, time.Now())
	return account, err
}

// SetBudgets changes the budgets of the instance or of a repository. They apply from each task's next turn.
func (s *Budgets) SetBudgets(ctx context.Context, scope store.Scope, change BudgetChange) error {
	scope, err := s.Repositories.ScopeToChange(ctx, scope)
	if err != nil {
		return err
	}
	return s.Store.ChangeBudgets(ctx, scope, func(budgets *task.Budgets) error {
		return change.applyTo(budgets, scope)
	})
}

func (c BudgetChange) applyTo(budgets *task.Budgets, scope store.Scope) error {
	if c.TaskUSD != nil && task.Dollars(*c.TaskUSD) != budgets.Task.Cost {
		budgets.TaskCostIsDefault = false
	}
	if err := changeBudget(&budgets.Task, "task", c.TaskUSD, c.TaskTokens); err != nil {
		return err
	}
	if err := changeBudget(&budgets.Month, "month", c.MonthUSD, c.MonthTokens); err != nil {
		return err
	}
	set(&budgets.Unreviewed, c.Unreviewed)
	switch {
	case budgets.Unreviewed != 0 && scope == store.Instance:
		return refuse.Input("max_unreviewed", "The cap on unreviewed pull requests is set for each repository.")
	case budgets.Unreviewed < 0 || budgets.Unreviewed > maxUnreviewed:
		return refuse.Input("max_unreviewed", "The cap is a whole number from 1 to %s.", task.Grouped(maxUnreviewed))
	}
	return nil
}

func changeBudget(budget *task.Budget, name string, dollars *float64, tokens *int64) error {
	if dollars != nil {
		if !isAmount(*dollars, maxBudgetDollars) {
			return refuse.Input(name+"_usd", "A budget is a number of dollars above 0 and up to %s, such as 12.50.",
				task.Grouped(maxBudgetDollars))
		}
		budget.Cost = task.Dollars(*dollars)
	}
	if tokens != nil {
		if *tokens < 0 || *tokens > maxBudgetTokens {
			return refuse.Input(name+"_tokens", "A budget is a whole number of tokens above 0, such as 5000000.")
		}
		budget.Tokens = *tokens
	}
	return nil
}

// isAmount reports whether dollars is from zero up to most. It rejects a tiny amount that would round to zero, because
// zero means a free model or an unlimited budget.
func isAmount(dollars, most float64) bool {
	return dollars == 0 || dollars > 0 && dollars <= most && task.Dollars(dollars) > 0
}
