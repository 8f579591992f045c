package task

import (
	"cmp"
	"fmt"
)

// Budget bounds money, tokens or both. A field at zero is no bound. Its JSON tags are a storage format.
type Budget struct {
	Cost   Money `json:"cost,omitempty"`
	Tokens int64 `json:"tokens,omitempty"`
}

// Budgets are the instance's or one repository's.
type Budgets struct {
	Task Budget `json:"task,omitzero"`
	// Month is for all of its tasks in a calendar month, in UTC.
	Month Budget `json:"month,omitzero"`
	// Unreviewed caps a repository's unreviewed pull requests, unless it is zero.
	Unreviewed int `json:"unreviewed,omitempty"`
}

// spentBy names the bound that has been reached, or is empty. A bound reaches at least as far as beyond's.
func (b Budget) spentBy(s Spend, beyond Budget) string {
	switch {
	case b.Cost > 0 && s.Cost >= max(b.Cost, beyond.Cost):
		return b.Cost.String()
	case b.Tokens > 0 && s.Tokens >= max(b.Tokens, beyond.Tokens):
		return Grouped(b.Tokens) + " tokens"
	}
	return ""
}

// SpentBy reports whether either bound has been reached.
func (b Budget) SpentBy(s Spend) bool { return b.spentBy(s, Budget{}) != "" }

func (b Budget) within(other Budget) Budget {
	return Budget{lowerBound(b.Cost, other.Cost), lowerBound(b.Tokens, other.Tokens)}
}

func lowerBound[N ~int64](a, b N) N { return min(cmp.Or(a, b), cmp.Or(b, a)) }

// Account is a level's budgets, and what it has spent this month.
type Account struct {
	Budgets
	Spent Spend
}

// Ledger has the accounts that a task's calls are charged to.
type Ledger struct{ Instance, Repository Account }

func (l Ledger) perTask() Budget { return l.Instance.Task.within(l.Repository.Task) }

// tightest has a bound wherever any of the budgets has one.
func (l Ledger) tightest() Budget {
	return l.perTask().within(l.Instance.Month).within(l.Repository.Month)
}

// Bounded reports whether any budget applies.
func (l Ledger) Bounded() bool { return l.tightest() != Budget{} }

// Bar returns what keeps any task of the repository from calling a model, or nil. price is nil if it is unknown.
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
	if price == nil && l.tightest().Cost > 0 {
		return &BudgetSpent{
			Cause:  fmt.Sprintf("A budget in dollars applies, and the model %s has no price.", model),
			Remedy: "an admin gives the model a price in Settings",
		}
	}
	return nil
}

// Stop is Bar for a task that is at work, whose own budget counts too.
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
	// Cause is a sentence. Remedy ends one that starts with "Once", and is empty for the task's own budget.
	Cause, Remedy string
	// Renewed is how much more the task may spend if a person has it go on.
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

// Waiting is the reason of a task that this keeps from starting.
func (f BudgetSpent) Waiting() string {
	return f.Cause + " The task starts by itself once " + f.Remedy + "."
}
