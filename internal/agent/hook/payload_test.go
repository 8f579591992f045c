package hook

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestPayloadsInBothSpellings(t *testing.T) {
	in := Input{
		ToolName:         "view",
		ToolArgs:         json.RawMessage(`{"aKey":1}`),
		ToolResult:       "r",
		Error:            "e",
		ErrorContext:     "system",
		Recoverable:      true,
		Source:           "new",
		Prompt:           "p",
		Reason:           "complete",
		Trigger:          "auto",
		StopHookActive:   true,
		AgentID:          "1",
		AgentName:        "n",
		Response:         "done",
		NotificationType: "agent_idle",
		Message:          "m",
	}
	const tool, pascalTool = `"toolName":"view","toolArgs":{"aKey":1}`, `"tool_name":"Read","tool_input":{"aKey":1}`
	for _, c := range []struct{ event, spelling, camel, pascal string }{
		{SessionStart, "SessionStart", `"source":"new","initialPrompt":"p"`, `"source":"new","initial_prompt":"p"`},
		{SessionEnd, "SessionEnd", `"reason":"complete"`, `"reason":"complete"`},
		{UserPromptSubmitted, "UserPromptSubmit", `"prompt":"p"`, `"prompt":"p"`},
		{
			UserPromptTransformed, "UserPromptTransformed", `"prompt":"p","transformedPrompt":"p"`,
			`"prompt":"p","transformed_prompt":"p"`,
		},
		{PreToolUse, "PreToolUse", tool, pascalTool},
		{
			PostToolUse, "PostToolUse", tool + `,"toolResult":{"resultType":"success","textResultForLlm":"r"}`,
			pascalTool + `,"tool_result":{"result_type":"success","text_result_for_llm":"r"}`,
		},
		{PostToolUseFailure, "PostToolUseFailure", tool + `,"error":"e"`, pascalTool + `,"error":"e"`},
		{PermissionRequest, "PermissionRequest", `"toolName":"view","toolInput":{"aKey":1}`, pascalTool},
		{
			AgentStop, "Stop", `"transcriptPath":"/t","stopReason":"end_turn","stop_hook_active":true`,
			`"transcript_path":"/t","stop_reason":"end_turn","stop_hook_active":true`,
		},
		{
			SubagentStart, "SubagentStart", `"transcriptPath":"/t","agentName":"n"`,
			`"transcript_path":"/t","agent_name":"n"`,
		},
		{
			SubagentStop, "SubagentStop",
			`"transcriptPath":"/t","agentId":"1","agentType":"n","agentName":"n","response":"done",` +
				`"stopReason":"end_turn","stop_hook_active":true`,
			`"transcript_path":"/t","agent_id":"1","agent_type":"n","agent_name":"n",` +
				`"last_assistant_message":"done","stop_reason":"end_turn","stop_hook_active":true`,
		},
		{
			ErrorOccurred, "ErrorOccurred",
			`"error":{"message":"e","name":"Error"},"errorContext":"system","recoverable":true`,
			`"error":{"message":"e","name":"Error"},"error_context":"system","recoverable":true`,
		},
		{
			PreCompact, "PreCompact", `"transcriptPath":"/t","trigger":"auto","customInstructions":""`,
			`"transcript_path":"/t","trigger":"auto","custom_instructions":""`,
		},
		{
			Notification, "Notification",
			`"hook_event_name":"Notification","message":"m","notification_type":"agent_idle"`,
			`"message":"m","notification_type":"agent_idle"`,
		},
	} {
		var payloads []string
		var timestamps []any
		r := runner(t, c.event, "a", "b")
		written := 0
		r.Root = "/repo"
		r.Hooks[1].Pascal = true
		r.Hooks[1].Spelling = c.spelling
		in.Event = c.event
		r.Transcript = func(context.Context) (string, error) { written++; return "/t", nil }
		r.Exec = func(_ context.Context, c Command, _, _ io.Writer) (int, error) {
			var fields object
			require.NoError(t, json.NewDecoder(bytes.NewReader(c.Stdin)).Decode(&fields))
			timestamps = append(timestamps, fields["timestamp"])
			delete(fields, "timestamp")
			rest, err := json.Marshal(fields)
			payloads = append(payloads, string(rest))
			return 0, err
		}
		fire(t, r, in)
		assert.JSONEq(t, `{"sessionId":"s1","cwd":"/repo",`+c.camel+`}`, payloads[0])
		assert.JSONEq(t, `{"session_id":"s1","cwd":"/repo","hook_event_name":"`+c.spelling+`",`+c.pascal+`}`,
			payloads[1])
		assert.InDelta(t, time.Now().UnixMilli(), timestamps[0], 60_000)
		_, err := time.Parse(time.RFC3339, timestamps[1].(string))
		require.NoError(t, err)
		assert.Equal(t, strings.Count(c.camel, "transcriptPath"), written, c.event)
	}
}

func TestAStopHookRunsWithoutItsTranscript(t *testing.T) {
	r := runner(t, AgentStop, prints(`{"decision":"block","reason":"r"}`))
	r.Transcript = func(context.Context) (string, error) { return "", errors.New("the disk is full") }
	out, log := fire(t, r, Input{Event: AgentStop})
	assert.Equal(t, Block, out.Decision)
	assert.Contains(t, log.warnings(), "the disk is full")
}
