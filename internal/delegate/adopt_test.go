package delegate_test

import (
	"errors"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/delegate"
	"github.com/handoff/handoff/internal/policy"
	"github.com/handoff/handoff/internal/refuse"
	"github.com/handoff/handoff/internal/store"
)

func TestOnlyOneOfSeveralSubmissionsGetsABranch(t *testing.T) {
	w := newWorld(t)
	w.setAgent("acme", policy.Enabled)
	_, err := w.shop.Commit(w.ada, "topic", "Begin", map[string]string{"a.txt": "a\n"})
	require.NoError(t, err)
	outcomes := make([]string, 4)
	var submissions sync.WaitGroup
	for i := range outcomes {
		submissions.Go(func() {
			_, err := w.services.Tasks.Submit(t.Context(), store.User{ID: 1},
				delegate.Submission{Repo: "acme/shop", Prompt: "Go on", HeadRef: "topic"})
			if refusal, refused := errors.AsType[*refuse.InputError](err); refused {
				outcomes[i] = refusal.Field
			} else if assert.NoError(t, err) {
				outcomes[i] = "started"
			}
		})
	}
	submissions.Wait()
	assert.ElementsMatch(t, []string{"started", "head_ref", "head_ref", "head_ref"}, outcomes)
}
