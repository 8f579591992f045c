package agent_test

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/agent"
	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/model"
	mt "github.com/handoff/handoff/internal/model/modeltest"
)

func estimatedCalls(events []event.Event) []event.Usage {
	return slices.DeleteFunc(payloads[event.Usage](events), func(call event.Usage) bool { return !call.Estimated })
}

func promptOf(call event.Usage) int64 { return call.Total() - call.OutputTokens }

func TestACallThatIsCutOffIsEstimatedAndARejectedOneIsFree(t *testing.T) {
	eachProvider(t, func(t *testing.T, provider string) {
		tries := []mt.Step{mt.Cut(mt.Say(strings.Repeat("ab ", 500))), mt.Fail(529), done}
		third := mt.Func(func(r mt.Request) mt.Step { return tries[r.Try] })
		h := newHarness(t, provider, viewFile(1), viewFile(2), third)
		h.outcome()

		calls := payloads[event.Usage](h.log.stored)
		require.Len(t, calls, 4)
		cut, retried := calls[2], calls[3]
		assert.Equal(t, []event.Usage{cut}, estimatedCalls(h.log.stored))
		assert.EqualValues(t, 500, cut.OutputTokens)
		assert.InEpsilon(t, promptOf(retried), promptOf(cut), 0.1)
		assert.Positive(t, cut.CacheReadTokens)
	})
}

func TestACallThatIsStoppedBeforeItsFirstTokenIsEstimated(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	h := newHarness(t, model.OpenAI, func(request context.Context, _ mt.Request) mt.Response {
		stop()
		<-request.Done()
		return mt.Response{}
	})
	_, err := agent.Run(ctx, h.Config, nil)
	require.ErrorIs(t, err, context.Canceled)

	estimated := estimatedCalls(h.log.stored)
	require.Len(t, estimated, 1)
	assert.InEpsilon(t, len(h.lastRequest().Body)/3, estimated[0].InputTokens, 0.2)
}

func TestACallWhoseWorkerDiedIsEstimatedOnce(t *testing.T) {
	h := newHarness(t, model.OpenAI, viewFile(1), done)
	h.outcome()
	whole := slices.Clone(h.log.stored)
	unbroken := payloads[event.Usage](whole)[1]
	lost := event.New(event.SessionWarning{WarningType: event.WarningWorkerLost})
	resumeAfter := func(log []event.Event, more ...event.Event) []event.Usage {
		h.log.stored = slices.Concat(log, more)
		h.outcome()
		return estimatedCalls(h.log.stored)
	}
	inCall := whole[:slices.IndexFunc(whole, func(e event.Event) bool {
		start, _ := event.As[event.TurnStart](e)
		return start.Number() == 2
	})+1]
	inTool := whole[:slices.IndexFunc(whole, event.Is[event.ToolStart])+1]

	assert.Empty(t, resumeAfter(inCall), "a run that ended by itself has charged its own calls")
	assert.Empty(t, resumeAfter(inTool, lost))
	estimated := resumeAfter(inCall, lost)
	require.Len(t, estimated, 1)
	assert.InEpsilon(t, promptOf(unbroken), promptOf(estimated[0]), 0.1)
	assert.Len(t, resumeAfter(h.log.stored[:len(inCall)+2]), 1)
}
