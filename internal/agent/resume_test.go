package agent_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/agent/tool"
	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/model"
	mt "github.com/handoff/handoff/internal/model/modeltest"
)

func TestAResumedRunSendsTheSameBytes(t *testing.T) {
	eachProvider(t, func(t *testing.T, provider string) {
		h := newHarness(t, provider)
		awkward := mt.Reply(mt.Response{Text: "<é\u2028>", Calls: []model.ToolCall{
			{
				Name:      "bash",
				Arguments: []byte(`{ "z": 1.50, "command": "echo '<a> \\u003c' && true" }`),
			},
			{Name: "view", Arguments: []byte("{oops")},
		}})
		steered := mt.Func(func(mt.Request) mt.Step { h.log.send("Also this"); return awkward })
		h.server.Script("", steered, mt.Say(""), mt.Once(mt.Fail(401), done))
		_, err := h.run()
		require.ErrorContains(t, err, "rejected the API key")
		live := h.lastRequest()
		assert.Equal(t, `{"z":1.50,"command":"echo '<a> \\u003c' && true"}`,
			string(live.Messages[1].Calls[0].Arguments))

		h.log.stored = slices.Insert(h.log.stored, 3, event.New(event.PhaseChanged{Phase: "working"}),
			event.Event{Type: "from.the.future"})
		assert.Equal(t, "Done.", h.outcome().Answer)
		assert.Equal(t, string(live.Body), string(h.lastRequest().Body))
		assert.Equal(t, []event.TurnStart{{TurnID: "1"}, {TurnID: "2"}, {TurnID: "3"}},
			payloads[event.TurnStart](h.log.stored))
	})
}

func TestAnInterruptedTurnGetsInterruptedResultsAndIsFinished(t *testing.T) {
	h := newHarness(t, model.Anthropic, mt.Bash("echo kept"),
		mt.Together(mt.Bash("echo undone"), mt.Call("crash", nil), mt.Bash("echo never")), done)
	died := errors.New("the executor died")
	h.addTool("crash", false, func() (tool.Result, error) { return tool.Result{}, died })
	_, err := h.run()
	require.ErrorIs(t, err, died)
	require.Len(t, payloads[event.TurnEnd](h.log.stored), 1)

	h.log.send("Your processes are gone")
	assert.Equal(t, "Done.", h.outcome().Answer)
	results := h.lastRequest().ToolResults()
	require.Len(t, results, 4)
	assert.Equal(t, "kept\n[exit code 0]", results[0])
	for _, result := range results[1:] {
		assert.Contains(t, result, "were undone")
	}
	assert.Equal(t, "Your processes are gone", h.lastRequest().LastUserMessage())
	assert.Contains(t, h.log.trace, "finish 2 false")
}

func TestARunResumesFromAnyPointOfItsLog(t *testing.T) {
	eachProvider(t, func(t *testing.T, provider string) {
		h := newHarness(t, provider, mt.Together(viewFile(1), viewFile(2), mt.Bash("true")), mt.Say(""),
			mt.Truncate(mt.Say("Half")), done)
		h.outcome()
		whole := h.log.stored
		for length := 1; length <= len(whole); length++ {
			h.log.stored = slices.Clone(whole[:length])
			missing := 4 - len(payloads[event.AssistantMessage](h.log.stored))
			before := len(h.server.Requests(""))
			assert.Equal(t, "Done.", h.outcome().Answer)
			assert.Len(t, h.server.Requests(""), before+missing, "no reply is asked for twice")
			assert.Equal(t, payloads[event.TurnEnd](whole), payloads[event.TurnEnd](h.log.stored))
			assert.Equal(t, payloads[event.UserMessage](whole), payloads[event.UserMessage](h.log.stored))
		}
	})
}
