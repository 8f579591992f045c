package admin_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/admin"
	"github.com/handoff/handoff/internal/settings"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/store/storetest"
)

func TestAnAdminCannotSendTheMachinesCredentialsElsewhere(t *testing.T) {
	t.Setenv("GOOGLE_APPLICATION_CREDENTIALS", os.DevNull) // Even a broken guard must not look for real ones.
	db := storetest.SQLite(t)
	models := admin.Models{Store: db, Settings: &settings.Settings{Store: db}}
	_, err := models.AddModel(t.Context(), "", admin.ModelChange{
		Cloud: new("vertex"), BaseURL: new("http://localhost:1/v1/projects/p/locations/global"),
	})
	assert.ErrorContains(t, err, "only to the cloud's own")
}

func TestARenamedModelStaysWhileItIsARepositorysDefault(t *testing.T) {
	db := storetest.SQLite(t)
	models := admin.Models{Store: db, Settings: &settings.Settings{Store: db}}
	renamed := settings.Model{Alias: "new", FormerNames: []string{"old"}}
	require.NoError(t, models.Settings.SaveModel(t.Context(), renamed))
	repo := store.Repository{Name: "acme/shop"}
	repo.Rules.Model = "old"
	_, err := db.SaveRepository(t.Context(), repo)
	require.NoError(t, err)

	require.ErrorContains(t, models.RemoveModel(t.Context(), "new"), "the default of acme/shop")

	repo.Rules.Model = ""
	repo.Rules.ReviewModel = "old"
	_, err = db.SaveRepository(t.Context(), repo)
	require.NoError(t, err)
	assert.ErrorContains(t, models.RemoveModel(t.Context(), "new"), "the second opinion in acme/shop")
}
