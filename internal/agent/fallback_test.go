package agent_test

import (
	"context"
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

// addFallback gives the harness's model a fallback named "spare", at another provider.
func (h *harness) addFallback(steps ...mt.Step) *mt.Server {
	spare := newHarness(h.t, model.OpenAIResponses, steps...)
	spare.Models[0].Name = "spare"
	spare.Models[0].Fallback = &h.Models[0]
	h.Models[0].Fallback = &spare.Models[0]
	return spare.server
}

func (h *harness) warnings(kind string) (messages []string) {
	for _, warning := range payloads[event.SessionWarning](h.log.stored) {
		if warning.WarningType == kind {
			messages = append(messages, warning.Message)
		}
	}
	return messages
}

// priceList is a meter that knows each model's cost for a call, and refuses the others.
type priceList map[string]int64

func (p priceList) Cost(call event.Usage) *int64 { return new(p[call.Model]) }

func (p priceList) Refusal(_ context.Context, model string) (string, error) {
	if _, priced := p[model]; !priced {
		return "It has no price.", nil
	}
	return "", nil
}

func TestAnOverloadIsWaitedOutForAMinute(t *testing.T) {
	h := newHarness(t, model.Anthropic, mt.Fail(529))
	var waited time.Duration
	h.Backoff = func(failures int, asked time.Duration) time.Duration {
		waited += agent.DoublingBackoff(time.Second)(failures, asked)
		return 0
	}
	_, err := h.run()
	assert.True(t, fault.IsOutage(err))
	assert.Greater(t, waited, time.Minute)
}

func TestAFallbackTakesOverAtItsOwnPrice(t *testing.T) {
	for name, c := range map[string]struct {
		step  mt.Step
		costs []int64
	}{
		"an overload":       {mt.Fail(529), []int64{1, 7, 7}},
		"a long rate limit": {mt.RateLimit(time.Hour), []int64{1, 7, 7}},
		"a refusal":         {mt.Refuse(), []int64{1, 1, 7, 7}},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHarness(t, model.Anthropic, mt.Think("Hmm", viewFile(1)), c.step)
			spare := h.addFallback(nil, viewFile(2), done)
			h.Meter = priceList{mt.Model: 1, "spare": 7}
			assert.Equal(t, "Done.", h.outcome().Answer)
			assert.Len(t, spare.Requests(""), 2)
			require.Len(t, h.warnings("model_fallback"), 1)
			assert.Contains(t, h.warnings("model_fallback")[0], "Switching from scripted to its fallback spare")
			var costs []int64
			for _, usage := range payloads[event.Usage](h.log.stored) {
				costs = append(costs, *usage.NanoUSD)
			}
			assert.Equal(t, c.costs, costs)
		})
	}
}

func TestATaskStillWaitsForItsModelIfTheFallbackCannotHelp(t *testing.T) {
	for warning, prices := range map[string]priceList{
		"rejected the API key": {mt.Model: 1, "spare": 1},
		"It has no price.":     {mt.Model: 1},
	} {
		h := newHarness(t, model.Anthropic, mt.Fail(529))
		h.addFallback(mt.Fail(401))
		h.Meter = prices
		_, err := h.run()
		assert.True(t, fault.IsOutage(err), err)
		warnings := h.warnings("model_fallback")
		assert.Contains(t, warnings[len(warnings)-1], warning)
	}
}

func TestAFallbackDoesNotHideABadKey(t *testing.T) {
	h := newHarness(t, model.Anthropic, mt.Fail(401))
	spare := h.addFallback(done)
	_, err := h.run()
	require.ErrorContains(t, err, "rejected the API key")
	assert.Empty(t, spare.Requests(""))
}
