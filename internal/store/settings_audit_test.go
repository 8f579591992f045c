package store_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/audit"
	"github.com/handoff/handoff/internal/model"
	"github.com/handoff/handoff/internal/settings"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

func TestTheAuditLogGivesDollarsAndNamesModels(t *testing.T) {
	onBoth(t, func(t *testing.T, s *store.Store) {
		ctx := audit.By(t.Context(), audit.Actor{ID: 1, Name: "Ada"})
		stored := &settings.Settings{Store: s}
		logs := func(want string, err error) {
			t.Helper()
			require.NoError(t, err)
			lines := auditLines(t, s, store.AuditFilter{Actor: "Ada"})
			assert.Equal(t, want, lines[len(lines)-1])
		}
		_, err := s.SaveRepository(ctx, store.Repository{Name: "acme/x"})
		require.NoError(t, err)
		logs(`repository.changed acme/x budgets.task.cost: unset → "$5"`,
			s.ChangeBudgets(ctx, "acme/x", setBudgets(task.Budgets{Task: task.Budget{Cost: 5 * task.Dollar}})))

		const changed = "settings.changed  "
		logs(changed+"budgets.month.cost: unset → \"$0.25\"\nbudgets.month.tokens: unset → 9",
			s.ChangeBudgets(ctx, store.Instance,
				setBudgets(task.Budgets{Month: task.Budget{Cost: 25 * task.Cent, Tokens: 9}})))
		require.NoError(t, stored.SavePrice(ctx, "big", &task.Price{Input: 3 * task.Dollar}))
		logs(changed+`prices.big.input: "$3 per million tokens" → "$3.75 per million tokens"`,
			stored.SavePrice(ctx, "big", &task.Price{Input: 375 * task.Cent}))

		big := settings.Model{
			Config: model.Config{
				Provider: "openai",
				Model:    "big",
				APIKey:   "hunter2",
				BaseURL:  "https://a:hunter2@example.com",
			},
		}
		logs(changed+"Added the model big\napi_key changed\nbase_url changed\n"+
			"model: unset → \"big\"\nprovider: unset → \"openai\"",
			stored.SaveModel(ctx, big))
		fast := settings.Model{Alias: "fast", Config: model.Config{Model: "small"}}
		require.NoError(t, stored.SaveModel(ctx, fast))
		fast.APIKey = "hunter2"
		fast.ContextWindow = 8000
		logs(changed+"Changed the model fast\napi_key changed\ncontext_window: unset → 8000",
			stored.SaveModel(ctx, fast))
		logs(changed+"Made fast the default model, in place of big", stored.PreferModel(ctx, fast))
		logs(changed+"Removed the model fast", stored.RemoveModel(ctx, "fast"))
	})
}
