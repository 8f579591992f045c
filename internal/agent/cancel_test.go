package agent_test

import (
	"context"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/agent"
	"github.com/handoff/handoff/internal/agent/tool"
	"github.com/handoff/handoff/internal/model"
	mt "github.com/handoff/handoff/internal/model/modeltest"
)

var cancelledTurn = mt.Together(mt.Bash("echo kept"), mt.Call("halt", nil), mt.Bash("echo never"))

// runUntilHalt runs the agent, and cancels the run when the tool halt is called.
func (h *harness) runUntilHalt(readOnly bool) {
	ctx, cancel := context.WithCancel(h.t.Context())
	defer cancel()
	h.addTool("halt", readOnly, func() (tool.Result, error) {
		cancel()
		return tool.Result{}, ctx.Err()
	})
	h.HostTools[0].Shared = true
	_, err := agent.Run(ctx, h.Config, slices.Clone(h.log.stored))
	require.ErrorIs(h.t, err, context.Canceled)
}

func assertToldWhatFinished(t *testing.T, results []string) {
	require.Len(t, results, 3)
	assert.Equal(t, "kept\n[exit code 0]", results[0])
	assert.Contains(t, results[1], "may have had part of its effect")
	assert.Contains(t, results[2], "was not run")
}

func TestACancelledTurnKeepsItsFinishedCalls(t *testing.T) {
	h := newHarness(t, model.Anthropic, cancelledTurn, done)
	h.runUntilHalt(false)
	assert.Contains(t, h.log.trace, "finish 1 true")
	assert.Equal(t, "Done.", h.outcome().Answer)
	assertToldWhatFinished(t, h.lastRequest().ToolResults())
}

func TestACancelledSubagentKeepsItsFinishedCalls(t *testing.T) {
	h := newHarness(t, model.Anthropic, delegate("general-purpose", "Work"), done)
	h.server.Script("Work", cancelledTurn, mt.Say("Worked."))
	h.runUntilHalt(false)
	assert.Contains(t, h.log.trace, "finish 1 true")
	assert.Equal(t, "Done.", h.outcome().Answer)
	assertToldWhatFinished(t, h.server.Requests("Work")[1].ToolResults())
}

func TestACancelledPlannerIsToldThatItsCallsWereUndone(t *testing.T) {
	h := newHarness(t, model.Anthropic, cancelledTurn, done)
	h.Planning = true
	h.runUntilHalt(true)
	assert.NotContains(t, h.log.trace, "finish 1 true")
	h.outcome()
	assert.Contains(t, h.lastRequest().ToolResults()[0], "were undone")
}
