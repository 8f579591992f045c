package engine

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/handoff/handoff/internal/agent/tool"
)

// checkedTimeline fails a test for a call that a task's log could not hold.
type checkedTimeline struct {
	t       *testing.T
	started map[string]bool
}

func (checkedTimeline) Say(string)   {}
func (checkedTimeline) Think(string) {}

func (c checkedTimeline) StartCall(id, name string, arguments json.RawMessage) {
	c.started[id] = true
	assert.NotEmpty(c.t, name)
	assert.NotContains(c.t, id+name, "\n")
	assert.True(c.t, json.Valid(arguments) && arguments[0] == '{', "%s", arguments)
}

func (c checkedTimeline) FinishCall(id string, _ tool.Result) { assert.True(c.t, c.started[id]) }

func FuzzUpdates(f *testing.F) {
	f.Add(
		`{"sessionUpdate": "tool_call", "toolCallId": "a", "title": "ls", "kind": "execute", "rawInput": {"b": []}}
{"sessionUpdate": "tool_call_update", "toolCallId": "a", "status": "completed", "rawOutput": "b"}
{"sessionUpdate": "tool_call", "title": "Edit", "status": "failed", "content": [{"type": "diff", "path": "c"}]}
{"sessionUpdate": "tool_call", "title": " ", "status": "in_progress"}
{"sessionUpdate": "agent_message_chunk", "content": {"text": "d"}}`,
	)
	f.Fuzz(func(t *testing.T, lines string) {
		u := updates{harness: checkedTimeline{t, map[string]bool{}}}
		for line := range strings.Lines(lines) {
			_, refusal := u.handle(t.Context(), "session/update", json.RawMessage(`{"update": `+line+`}`))
			assert.Nil(t, refusal)
			assert.Contains(t, allow(json.RawMessage(line)), "outcome")
		}
	})
}
