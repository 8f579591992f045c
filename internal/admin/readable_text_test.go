package admin_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/admin"
	"github.com/handoff/handoff/internal/app"
	"github.com/handoff/handoff/internal/store/storetest"
	"github.com/handoff/handoff/internal/task"
)

func TestACheckCannotHoldAStoredSecretWhicheverIsSavedFirst(t *testing.T) {
	storetest.Each(t, func(t *testing.T, backend storetest.Backend) {
		services, token := newShop(t, backend, func(*app.Services) {})
		change := func(change admin.RepositoryChange) error {
			_, err := services.Repositories.UpdateRepository(t.Context(), instanceAdmin, shop, change)
			return err
		}
		setCheck := func(run string) error { return change(admin.RepositoryChange{Checks: &[]task.Check{{Run: run}}}) }
		setSecret := func(name, text string) error {
			_, err := services.Values.SetValue(t.Context(), shop,
				admin.ValueChange{Name: name, Secret: true, Text: &text})
			return err
		}
		require.NoError(t, change(admin.RepositoryChange{GitToken: &token}))

		require.NoError(t, setSecret("FIRST", "first-value"))
		assert.ErrorContains(t, setCheck("test --key first-value"), "Write $NAME")
		assert.ErrorContains(t, services.Repositories.AddCheck(t.Context(), shop, task.Check{Run: "a first-value"}),
			"$NAME")
		assert.ErrorContains(t, change(admin.RepositoryChange{Allow: &[]string{"shell(a first-value)"}}),
			"stored secret")

		require.NoError(t, setCheck("echo Hello second-value"))
		assert.ErrorContains(t, setSecret("SECOND", "second-value"), "Write $SECOND")

		// The repository's README has this word.
		assert.NoError(t, setSecret("GREETING", "Hello"))
		assert.NoError(t, setCheck("echo Hello"))
	})
}
