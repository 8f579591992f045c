package delegate_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/admin"
	"github.com/handoff/handoff/internal/store"
)

func TestASecretIsKeptOutOfWhatIsReadBackInEitherOrder(t *testing.T) {
	for _, text := range []string{`a"b&Secret123`, `p@ss/w0rd+"q&<x>==`} {
		t.Run(text, func(t *testing.T) {
			w := newWorld(t)
			_, err := w.services.Store.SaveRepository(t.Context(), store.Repository{Name: "acme/shop", OptedOut: true})
			require.NoError(t, err)
			set := func(scope store.Scope, name string, isSecret bool, text string) error {
				_, err := w.services.Values.SetValue(t.Context(), scope,
					admin.ValueChange{Name: name, Secret: isSecret, Text: &text})
				return err
			}
			configure := func(arg string) error {
				config := fmt.Sprintf(`{"a": {"command": "run", "args": [%q]}}`, arg)
				_, err := w.services.Repositories.UpdateRepository(t.Context(), instanceAdmin, "acme/shop",
					admin.RepositoryChange{MCPConfiguration: &config})
				return err
			}
			require.NoError(t, configure(text))
			require.ErrorContains(t, set("acme", "KEY", true, text), "Write ${COPILOT_MCP_KEY} in its place")
			require.NoError(t, configure("${COPILOT_MCP_KEY}"))
			require.NoError(t, set("acme/shop", "PLAIN", false, text))
			require.ErrorContains(t, set("acme", "COPILOT_MCP_KEY", true, text), "The variable PLAIN")
			require.NoError(t, set("acme/shop", "PLAIN", false, "other"))

			require.NoError(t, set("acme", "COPILOT_MCP_KEY", true, text))
			assert.ErrorContains(t, configure(text), "stored secret")
			assert.ErrorContains(t, set("acme/shop", "PLAIN", false, text), "stored secret")
		})
	}
}
