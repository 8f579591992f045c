package settings

import (
	"context"

	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

// SetDefaultBudgets gives a new installation the default budgets. An installation is new until SaveAddress is called.
func (s *Settings) SetDefaultBudgets(ctx context.Context) error {
	served, err := s.ServedAddress(ctx)
	if err != nil || served != "" {
		return err
	}
	return s.Store.ChangeBudgets(ctx, store.Instance, func(budgets *task.Budgets) error {
		if *budgets == (task.Budgets{}) {
			*budgets = task.DefaultBudgets
		}
		return nil
	})
}
