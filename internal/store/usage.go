package store

import (
	"context"
	"time"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/task"
)

const (
	budgetsSetting = "budgets"
	sumOfSpend     = `COALESCE(SUM(calls), 0) AS calls, COALESCE(SUM(tokens), 0) AS tokens,
		COALESCE(SUM(cost), 0) AS cost, COALESCE(SUM(unpriced), 0) AS unpriced`
)

func monthOf(moment time.Time) string { return moment.UTC().Format("2006-01") }

// charge adds the cost of the model calls among the events to a locked task, and to its repository's spending for the
// month.
func (tx *transaction) charge(current task.Task, events []event.Event) (task.Task, error) {
	added := task.Usage{}.With(events...)
	if added.Calls == 0 {
		return current, nil
	}
	next := current
	next.Usage = current.Usage.With(events...)
	if err := tx.Select("document").Updates(&taskRow{ID: next.ID, Document: next}).Error; err != nil {
		return current, err
	}
	err := tx.Exec(`INSERT INTO spending (month, repo_key, calls, tokens, cost, unpriced) VALUES (?, ?, ?, ?, ?, ?)
		ON CONFLICT (month, repo_key) DO UPDATE SET
			calls = spending.calls + excluded.calls, tokens = spending.tokens + excluded.tokens,
			cost = spending.cost + excluded.cost, unpriced = spending.unpriced + excluded.unpriced`,
		monthOf(tx.now), repoKey(next.Repo), added.Calls, added.Tokens, added.Cost, added.Unpriced).Error
	if err != nil {
		return current, err
	}
	return next, tx.track(current, next)
}

// Spent returns what the instance or a repository spent in the month of that moment.
func (s *Store) Spent(ctx context.Context, scope Scope, moment time.Time) (spent task.Spend, err error) {
	query := s.read(ctx).Table("spending").Select(sumOfSpend).Where("month = ?", monthOf(moment))
	if scope != Instance {
		query = query.Where("repo_key = ?", scope.key())
	}
	err = query.Scan(&spent).Error
	return spent, err
}

// Budgets returns the budgets of the instance or of a repository.
func (s *Store) Budgets(ctx context.Context, scope Scope) (budgets task.Budgets, err error) {
	if scope == Instance {
		err = s.Setting(ctx, budgetsSetting, &budgets)
		return budgets, err
	}
	var row repositoryRow
	err = found(s.read(ctx).Select("document").Take(&row, "name_key = ?", scope.key()).Error)
	return row.Document.Budgets, err
}

// ChangeBudgets edits the budgets of the instance or of a repository under a lock. It then wakes the waiting tasks,
// which a larger budget may let start.
func (s *Store) ChangeBudgets(ctx context.Context, scope Scope, change func(*task.Budgets) error) (err error) {
	if scope == Instance {
		err = ChangeSetting(ctx, s, budgetsSetting, change)
	} else {
		_, err = s.ChangeRepository(ctx, string(scope), func(repo *Repository) error { return change(&repo.Budgets) })
	}
	if err != nil {
		return err
	}
	return s.WakeWaiting(ctx)
}

// Ledger returns the budgets that apply to a repository: the instance's and its own.
// The month's spending is read only where there is a monthly budget.
func (s *Store) Ledger(ctx context.Context, repo string, moment time.Time) (ledger task.Ledger, err error) {
	ledger.Instance, err = s.account(ctx, Instance, moment)
	if err != nil {
		return ledger, err
	}
	ledger.Repository, err = s.account(ctx, Scope(repo), moment)
	return ledger, err
}

func (s *Store) account(ctx context.Context, scope Scope, moment time.Time) (account task.Account, err error) {
	account.Budgets, err = s.Budgets(ctx, scope)
	if err != nil || account.Month == (task.Budget{}) {
		return account, err
	}
	account.Spent, err = s.Spent(ctx, scope, moment)
	return account, err
}
