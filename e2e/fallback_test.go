package e2e

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/github/githubtest"
	"github.com/handoff/handoff/internal/model"
	. "github.com/handoff/handoff/internal/model/modeltest"
)

func TestAFallbackFinishesTheTaskOfAnOverloadedModel(t *testing.T) {
	t.Parallel()
	w := newWorld(t, githubtest.RepoConfig{}).
		with("HANDOFF_MODEL_FALLBACK=spare", "HANDOFF_RETRY_BACKOFF=10ms").serve().enable(priceCheck)
	w.priceModel()
	spare, err := Start(Options{})
	require.NoError(t, err)
	t.Cleanup(spare.Close)
	w.must(http.MethodPost, "/api/models", object{
		"name": "spare", "provider": model.OpenAIResponses, "model": Model, "base_url": spare.URL, "api_key": APIKey,
		"price": object{"input": 2000, "output": 0, "cache_read": 2000},
	}, nil)
	spare.Script("Raise the price", nil, Weigh(1000, Think("The price is right now.", Say("Three."))))

	id := w.submit("Raise the price", costsADollar(setPrice("3")), Fail(529))
	w.waitIdle(id, "in_review")
	assert.Equal(t, apiUsage{2, new(3.0)}, w.usage(id))
	page := w.signInBy(w.server)("/tasks/" + id)
	assert.Contains(t, page, "Switching from scripted to its fallback spare")
	assert.Contains(t, page, "The price is right now.")
}
