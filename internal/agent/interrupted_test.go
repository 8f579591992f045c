package agent_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/handoff/handoff/internal/agent"
	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/model"
	mt "github.com/handoff/handoff/internal/model/modeltest"
)

func TestClosingOpenTurnsLeavesNothingToResume(t *testing.T) {
	h := newHarness(t, model.Anthropic, mt.Together(mt.Bash("true"), delegate("general-purpose", "Work")), done)
	h.server.Script("Work", mt.Bash("true"), mt.Say("Worked."))
	h.outcome()
	whole := h.log.stored
	assert.Empty(t, agent.CloseOpenTurns(whole))

	for length := range whole {
		log := slices.Concat(whole[:length], agent.CloseOpenTurns(whole[:length]))

		calls := 0
		for _, reply := range payloads[event.AssistantMessage](log) {
			calls += len(reply.ToolRequests)
		}
		subagentEnds := len(payloads[event.SubagentCompleted](log)) + len(payloads[event.SubagentFailed](log))
		assert.Len(t, payloads[event.ToolComplete](log), calls, "at %d", length)
		assert.Len(t, payloads[event.SubagentStarted](log), subagentEnds, "at %d", length)
		assert.ElementsMatch(t, turnIDs[event.TurnStart](log), turnIDs[event.TurnEnd](log), "at %d", length)
		assert.Empty(t, agent.CloseOpenTurns(log), "at %d", length)
	}
}

// turnIDs lists the agent and the turn of each event of type P.
func turnIDs[P event.Payload](log []event.Event) (ids []string) {
	for _, e := range log {
		if event.Is[P](e) {
			ids = append(ids, e.AgentID+" "+string(e.Data))
		}
	}
	return ids
}
