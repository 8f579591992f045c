package admin_test

import (
	"fmt"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/admin"
	"github.com/handoff/handoff/internal/app"
	"github.com/handoff/handoff/internal/settings"
	"github.com/handoff/handoff/internal/store/storetest"
)

func TestTwoEditsOfASecretAtOnceAreBothKept(t *testing.T) {
	storetest.Each(t, func(t *testing.T, backend storetest.Backend) {
		services := app.New(storetest.Open(t, backend.Database), settings.Env{})
		set := func(change admin.ValueChange) {
			change.Name = "KEY"
			change.Secret = true
			_, err := services.Values.SetValue(t.Context(), "acme", change)
			assert.NoError(t, err)
		}
		set(admin.ValueChange{Text: new("first")})

		for round := range 20 {
			text := fmt.Sprint("secret-", round)
			selected := []string{fmt.Sprint("acme/repo-", round)}
			var edits sync.WaitGroup
			edits.Go(func() { set(admin.ValueChange{Text: &text}) })
			edits.Go(func() { set(admin.ValueChange{Selected: &selected}) })
			edits.Wait()

			values, err := services.Store.Values(t.Context(), "acme")
			require.NoError(t, err)
			require.Len(t, values, 1)
			require.Equal(t, text, values[0].Text)
			require.Equal(t, selected, values[0].Selected)
		}
	})
}
