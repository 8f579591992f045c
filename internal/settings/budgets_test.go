package settings_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/settings"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/store/storetest"
	"github.com/handoff/handoff/internal/task"
)

func TestOnlyANewInstallationGetsTheDefaultBudgets(t *testing.T) {
	for hasServed, want := range map[bool]task.Budgets{false: task.DefaultBudgets, true: {}} {
		s := &settings.Settings{Store: storetest.SQLite(t), Env: settings.Env{PublicURL: "http://localhost"}}
		if hasServed {
			require.NoError(t, s.SaveAddress(t.Context()))
		}
		require.NoError(t, s.SetDefaultBudgets(t.Context()))
		budgets, err := s.Store.Budgets(t.Context(), store.Instance)
		require.NoError(t, err)
		assert.Equal(t, want, budgets)
	}
}
