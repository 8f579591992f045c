package agent_test

import (
	"context"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/agent"
	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/model"
	mt "github.com/handoff/handoff/internal/model/modeltest"
)

func TestTransientFaultsAreRetried(t *testing.T) {
	eachProvider(t, func(t *testing.T, provider string) {
		tries := []mt.Step{
			mt.Cut(mt.Together(mt.Say("Void, all of it."), mt.Bash("touch ran"))),
			mt.Fail(529),
			mt.RateLimit(3 * time.Second),
			done,
		}
		h := newHarness(t, provider, mt.Func(func(r mt.Request) mt.Step { return tries[r.Try] }))
		assert.Equal(t, "Done.", h.outcome().Answer)
		assert.NoFileExists(t, filepath.Join(h.Root, "ran"))
		assert.Equal(t, []time.Duration{0, 0, 3 * time.Second}, h.waits)
		assert.Len(t, payloads[event.SessionWarning](h.log.stored), 3)

		texts := map[string]string{}
		for _, delta := range payloads[event.MessageDelta](h.log.streamed) {
			texts[delta.MessageID] += delta.DeltaContent
		}
		replies := payloads[event.AssistantMessage](h.log.stored)
		require.Len(t, replies, 1)
		assert.Len(t, texts, 2)
		assert.Equal(t, "Done.", texts[replies[0].MessageID])
	})
}

func TestPersistentFaultsGoToTheCallerAndFinishNoTurn(t *testing.T) {
	for kind, c := range map[fault.Kind]struct {
		step  mt.Step
		tries int
	}{
		fault.Transient:     {mt.Fail(500), 7},
		fault.RateLimited:   {mt.RateLimit(time.Hour), 1},
		fault.Deterministic: {mt.Fail(402), 1},
	} {
		h := newHarness(t, model.Anthropic, c.step)
		for range 2 {
			_, err := h.run()
			require.Error(t, err)
			assert.Equal(t, kind, fault.Of(err).Kind)
		}
		assert.Len(t, h.server.Requests(""), 2*c.tries)
		assert.Empty(t, payloads[event.TurnEnd](h.log.stored))
		assert.Empty(t, h.log.queued)
	}
}

func TestCancellingEndsABackoff(t *testing.T) {
	h := newHarness(t, model.OpenAI, mt.Fail(500))
	ctx, cancel := context.WithCancel(t.Context())
	h.Backoff = func(int, time.Duration) time.Duration { cancel(); return time.Hour }
	_, err := agent.Run(ctx, h.Config, nil)
	assert.ErrorIs(t, err, context.Canceled)
	assert.Len(t, payloads[event.SessionWarning](h.log.stored), 1, "the log is saved all the same")
}
