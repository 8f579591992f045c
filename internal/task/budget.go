package task

import "fmt"

// Budget limits money, tokens or both. Zero means no limit. Its JSON tags are a storage format.
type Budget struct {
	Cost   Money `json:"cost,omitempty"`
	Tokens int64 `json:"tokens,omitempty"`
}

// Budgets are the limits of the whole instance, or of one repository.
type Budgets struct {
	Task Budget `json:"task,omitzero"`
	// TaskCostIsDefault means that nobody chose Task.Cost. It then limits only the calls whose cost is known.
	TaskCostIsDefault bool `json:"task_cost_is_default,omitempty"`
	// Month limits all tasks together in a calendar month, in UTC.
	Month Budget `json:"month,omitzero"`
	// Unreviewed caps a repository's unreviewed pull requests, unless it is zero.
	Unreviewed int `json:"unreviewed,omitempty"`
}

// DefaultBudgets are those of a new installation. They stop a task that runs away, and few others.
var DefaultBudgets = Budgets{Task: Budget{Cost: 20 * Dollar}, TaskCostIsDefault: true}

// spentBy returns the limit that s has reached, as text, or "". A higher limit in allowance replaces the budget's.
func (b Budget) spentBy(s Spend, allowance Budget) string {
	switch {
	case b.Cost > 0 && s.Cost >= max(b.Cost, allowance.Cost):
		return b.Cost.String()
	case b.Tokens > 0 && s.Tokens >= max(b.Tokens, allowance.Tokens):
		return Grouped(b.Tokens) + " tokens"
	}
	return ""
}

// SpentBy reports whether either limit has been reached.
func (b Budget) SpentBy(s Spend) bool { return b.spentBy(s, Budget{}) != "" }

func (b Budget) within(other Budget) Budget {
	return Budget{stricter(b.Cost, other.Cost), stricter(b.Tokens, other.Tokens)}
}

// Account is the budgets of the instance or of a repository, and what it has spent this month.
type Account struct {
	Budgets
	Spent Spend
}

// Ledger has the accounts that a task's calls are charged to.
type Ledger struct{ Instance, Repository Account }

func (l Ledger) perTask() Budget { return l.Instance.Task.within(l.Repository.Task) }

// tightest returns the lowest limits among all of the budgets.
func (l Ledger) tightest() Budget {
	return l.perTask().within(l.Instance.Month).within(l.Repository.Month)
}

// chosen returns the lowest limits among the budgets that people set.
func (l Ledger) chosen() Budget {
	if l.Instance.TaskCostIsDefault {
		l.Instance.Task.Cost = 0
	}
	return l.tightest()
}

// NeedsUsage reports whether a budget applies that must not be passed unnoticed.
func (l Ledger) NeedsUsage() bool { return l.chosen() != Budget{} }

// Bounded reports whether any budget applies.
func (l Ledger) Bounded() bool { return l.tightest() != Budget{} }

// Bar returns the reason why no task of the repository may call the model, or nil. price is nil if it is unknown.
func (l Ledger) Bar(repo, model string, price *Price) *BudgetSpent {
	const remedy = "the budget is raised or the month turns"
	if bound := l.Instance.Month.spentBy(l.Instance.Spent, Budget{}); bound != "" {
		return &BudgetSpent{Cause: "Handoff's monthly budget of " + bound + " is spent.", Remedy: remedy}
	}
	if bound := l.Repository.Month.spentBy(l.Repository.Spent, Budget{}); bound != "" {
		return &BudgetSpent{
			Cause:  fmt.Sprintf("The monthly budget of %s for %s is spent.", bound, repo),
			Remedy: remedy,
		}
	}
	if price == nil && l.chosen().Cost > 0 {
		return &BudgetSpent{
			Cause:  fmt.Sprintf("A budget in dollars applies, and the model %s has no price.", model),
			Remedy: "an admin gives the model a price in Settings",
		}
	}
	return nil
}

// Stop returns the reason why a running task may not call the model again, or nil. It adds the task's own budget to
// what Bar checks.
func (l Ledger) Stop(t Task, model string, price *Price) *BudgetSpent {
	budget := l.perTask()
	bound := budget.spentBy(t.Usage.Spend, t.Allowance)
	if bar := l.Bar(t.Repo, model, price); bar != nil || bound == "" {
		return bar
	}
	return &BudgetSpent{Cause: "The task has spent its budget of " + bound + ".", Renewed: budget}
}

// BudgetSpent means that the agent was stopped before a model call, with its work saved.
type BudgetSpent struct {
	// Cause is a whole sentence. Remedy completes "Once ...", and is empty when the task's own budget is spent.
	Cause, Remedy string
	// Renewed is how much more the task may spend if a person continues it.
	Renewed Budget
}

func (f BudgetSpent) apply(c *change) error {
	if c.Phase != Working {
		return ErrStale
	}
	next := "Once " + f.Remedy + ", choose “Continue” on the task's page; finished work is kept."
	if f.Remedy == "" {
		next = "See whether the work so far is worth more. “Continue” or a message lets the task spend as much again."
		c.Allowance = Budget{c.Usage.Cost + f.Renewed.Cost, c.Usage.Tokens + f.Renewed.Tokens}
	}
	c.escalate(Escalation{Kind: OverBudget, WhatFailed: f.Cause, NextStep: next})
	return nil
}

// Waiting is the text shown on a task that cannot start because of this budget.
func (f BudgetSpent) Waiting() string {
	return f.Cause + " The task starts by itself once " + f.Remedy + "."
}
