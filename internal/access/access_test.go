package access_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/access"
	"github.com/handoff/handoff/internal/settings"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/store/storetest"
	"github.com/handoff/handoff/internal/task"
)

const shop = "acme/shop"

// newChecker knows the plain git repositories acme/shop, which has one task, and acme/off, which is switched off.
func newChecker(t *testing.T) (checker *access.Checker, taskID string) {
	t.Parallel()
	db := storetest.SQLite(t)
	for name, enabled := range map[string]bool{shop: true, "acme/off": false} {
		_, err := db.SaveRepository(t.Context(), store.Repository{Name: name, GitURL: t.TempDir(), Enabled: enabled})
		require.NoError(t, err)
	}
	created, err := db.CreateTask(t.Context(), task.Task{ID: "the-task", Repo: shop, Prompt: "Fix the cart"})
	require.NoError(t, err)
	return &access.Checker{Store: db, Settings: &settings.Settings{Store: db}}, created.ID
}

func TestTheZeroActorHasNoPermission(t *testing.T) {
	checker, taskID := newChecker(t)
	permissions := []access.Permission{
		access.SignedIn(), access.Admin(), access.InRepository(shop, store.Reader), access.OnTask(taskID, store.Reader),
	}
	for _, nobody := range []store.User{{}, {IsAdmin: true}} {
		assert.False(t, access.IsAdmin(nobody))
		for _, needed := range permissions {
			role, err := checker.Check(t.Context(), nobody, needed)
			assert.True(t, access.IsRefusal(err), "%+v", needed)
			assert.Equal(t, store.NoRole, role)
		}
	}
}

func TestAnAdminHasEveryPermissionButTheZeroOne(t *testing.T) {
	checker, _ := newChecker(t)
	admin := store.User{ID: 1, IsAdmin: true}
	for _, needed := range []access.Permission{
		access.SignedIn(), access.Admin(), access.InRepository("acme/off", store.RepositoryAdmin),
	} {
		_, err := checker.Check(t.Context(), admin, needed)
		require.NoError(t, err, "%+v", needed)
	}
	_, err := checker.Check(t.Context(), admin, access.Permission{})
	assert.True(t, access.IsRefusal(err))
}

func TestAPersonHasThePermissionsOfTheirRole(t *testing.T) {
	checker, taskID := newChecker(t)
	writer, err := checker.Store.AddUser(t.Context(), store.User{Name: "Ada", Email: "ada@example.com"},
		store.Grants{shop: store.Writer, "acme/off": store.Writer})
	require.NoError(t, err)
	check := func(needed access.Permission) error {
		_, err := checker.Check(t.Context(), writer, needed)
		return err
	}

	require.NoError(t, check(access.SignedIn()))
	require.NoError(t, check(access.InRepository(shop, store.Reader)))
	require.NoError(t, check(access.OnTask(taskID, store.Writer)))
	require.EqualError(t, check(access.OnTask(taskID, store.RepositoryAdmin)),
		"This needs admin access to the repository, and you have write access.")
	require.EqualError(t, check(access.Admin()), "Only an admin of Handoff can do this.")
	for _, hidden := range []access.Permission{
		access.InRepository("acme/off", store.Reader),
		access.InRepository("acme/missing", store.Reader),
		access.InRepository("", store.Reader),
		access.OnTask("missing", store.Reader),
	} {
		require.ErrorIs(t, check(hidden), access.ErrHidden, "%+v", hidden)
	}
}
