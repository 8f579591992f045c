package agent_test

import (
	"context"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/agent"
	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/model"
	mt "github.com/handoff/handoff/internal/model/modeltest"
)

func TestSubagentsThatOnlyReadRunTogetherInTheirOwnContexts(t *testing.T) {
	h := newHarness(t, model.Anthropic, mt.Together(delegate("explore", "Left"), delegate("explore", "Right")), done)
	// Neither sub-agent can answer until the other has called the model.
	left := mt.NewHold()
	right := mt.NewHold()
	meet := func(mine, other *mt.Hold, answer string) mt.Step {
		return func(ctx context.Context, request mt.Request) mt.Response {
			other.Release()
			return mine.Then(mt.Say(answer))(ctx, request)
		}
	}
	h.server.Script("Left", meet(left, right, "L"))
	h.server.Script("Right", meet(right, left, "R"))
	h.outcome()

	assert.Equal(t, []string{"L", "R"}, h.last("Do the task").ToolResults())
	assert.Equal(t, []string{"Left"}, h.last("Left").UserMessages())
	assert.Equal(t, "view grep glob", toolNames(h.last("Left")))
	var ids []string
	for _, e := range h.log.stored {
		event.On(e, func(p event.SubagentStarted) { ids = append(ids, "start "+p.ToolCallID+" "+e.AgentID) })
		event.On(e, func(p event.SubagentCompleted) { ids = append(ids, "end "+p.ToolCallID+" "+e.AgentID) })
	}
	assert.ElementsMatch(t, []string{
		"start call_0_0 1-call_0_0", "end call_0_0 1-call_0_0", "start call_0_1 1-call_0_1", "end call_0_1 1-call_0_1",
	}, ids)
}

func TestSubagentsThatCanWriteRunOneAtATime(t *testing.T) {
	h := newHarness(t, model.OpenAI,
		mt.Together(delegate("general-purpose", "First"), delegate("general-purpose", "Second")), done)
	h.server.Script("First", mt.Bash("echo 1 >> order"), mt.Bash("echo 2 >> order"), done)
	h.server.Script("Second", mt.Bash("echo 3 >> order"), done)
	h.outcome()
	assert.Equal(t, "1\n2\n3\n", h.read("order"))
	assert.Contains(t, h.log.trace, "finish 1 true", "a sub-agent's turns are checkpoints of the main agent's")
}

func TestWhoMayBeChosenAndWithWhichTools(t *testing.T) {
	h := newHarness(t, model.OpenAI, mt.Together(delegate("general-purpose", "Built in"), delegate("Fix It", "Custom"),
		delegate("hidden", "Never"), delegate("nobody", "Never")),
		done).
		configure(map[string]string{
			".github/agents/lead.md":   profile("tools: [read, agent]"),
			".github/agents/fixer.md":  profile("name: Fix it\ntools: [edit, execute]"),
			".github/agents/hidden.md": profile("infer: false"),
		}).as("lead")
	h.Offer = func(id agent.ToolID) bool { return id.Name != "create" }
	h.server.Script("Built in", done)
	h.server.Script("Custom", done)
	h.outcome()

	assert.Equal(t, "view task", toolNames(h.last("Built in")), "no more than its caller")
	assert.Equal(t, "edit bash read_bash stop_bash list_bash", toolNames(h.last("Custom")),
		"its own list, within the session's")
	assert.Empty(t, h.server.Requests("Never"))
	main := h.last("Do the task")
	assert.Contains(t, main.ToolResults()[2], "The agents are explore, general-purpose, code-review, fixer.")
	assert.Contains(t, main.Tools[1].Description, "- fixer: Helps")
	assert.NotContains(t, main.Tools[1].Description, "hidden")
}

func TestDelegationHasADepthLimit(t *testing.T) {
	h := newHarness(t, model.OpenAI, delegate("general-purpose", "Deeper"), done)
	h.outcome()
	assert.Len(t, payloads[event.SubagentStarted](h.log.stored), agent.MaxDepth)
	assert.Len(t, payloads[event.SubagentCompleted](h.log.stored), agent.MaxDepth)
}

func TestAFailedSubagentIsReportedAndNotRetried(t *testing.T) {
	h := newHarness(t, model.OpenAI, delegate("explore", "Look"), done)
	h.server.Script("Look", mt.Fail(400))
	assert.Equal(t, "Done.", h.outcome().Answer)
	assert.Len(t, h.server.Requests("Look"), 1)
	assert.Contains(t, h.last("Do the task").LastToolResult(), "The sub-agent explore failed")
	failures := payloads[event.SubagentFailed](h.log.stored)
	require.Len(t, failures, 1)
	assert.Equal(t, "call_0_0", failures[0].ToolCallID)
}

func TestASubagentResumesFromAnyPointWithoutRepeatingAFinishedTurn(t *testing.T) {
	h := newHarness(t, model.Anthropic, mt.Together(mt.Bash("true"), delegate("general-purpose", "Work"), viewFile(1)),
		done)
	h.server.Script("Work", mt.Bash("true"), mt.Bash("true"), mt.Say("Worked."))
	h.outcome()
	whole := h.log.stored
	firstCheckpoint := slices.IndexFunc(whole, func(e event.Event) bool { return e.Type == "assistant.turn_end" })
	for length := 1; length <= len(whole); length++ {
		h.log.stored = slices.Clone(whole[:length])
		replies := len(payloads[event.AssistantMessage](h.log.stored))
		before := len(h.server.Requests(""))
		assert.Equal(t, "Done.", h.outcome().Answer)
		ends := len(payloads[event.SubagentCompleted](h.log.stored)) + len(payloads[event.SubagentFailed](h.log.stored))
		assert.Len(t, payloads[event.SubagentStarted](h.log.stored), ends, "at %d", length)
		if length > firstCheckpoint && length < len(whole)-2 {
			assert.Len(t, h.server.Requests(""), before+5-replies, "at %d", length)
			assert.Equal(t, []string{"[exit code 0]", "Worked."}, h.last("Do the task").ToolResults()[:2], "at %d",
				length)
		}
	}
}
