package model_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/model"
)

func writeEvents(w http.ResponseWriter, events ...string) {
	for _, event := range events {
		fmt.Fprintf(w, ": keep-alive\r\n\r\ndata: %s\r\n\r\n", event)
	}
}

func replyTo(t *testing.T, provider string, events ...string) (model.Reply, error) {
	return clientOf(t, provider,
		func(w http.ResponseWriter, _ *http.Request) { writeEvents(w, events...) }).Complete(t.Context(), task(), nil)
}

func finish(reason string) string { return `{"choices":[{"finish_reason":"` + reason + `"}]}` }

func TestToolCallsInChatCompletionDialects(t *testing.T) {
	for name, deltas := range map[string][]string{
		"interleaved": {
			`{"index":0,"id":"a","function":{"name":"view","arguments":"{\"n\""}}`,
			`{"index":1,"id":"b","function":{"name":"view"}}`,
			`{"index":0,"function":{"arguments":":1}"}}`, `{"index":1,"function":{"arguments":"{\"n\":2}"}}`,
		},
		"one index for all": {
			`{"index":0,"id":"a","function":{"name":"view","arguments":"{\"n\":1}"}}`,
			`{"index":0,"id":"b","function":{"name":"view","arguments":"{\"n\":2}"}}`,
		},
		"no index or ID": {
			`{"function":{"name":"view","arguments":"{\"n\":1}"}}`,
			`{"function":{"name":"view","arguments":"{\"n\":2}"}}`,
		},
		"objects": {
			`{"index":0,"function":{"name":"view","arguments":{"n":1}}}`,
			`{"index":1,"function":{"name":"view","arguments":{"n":2}}}`,
		},
		"repeated names": {
			`{"id":"a","function":{"name":"view","arguments":"{\"n\""}}`,
			`{"id":"a","function":{"name":"view","arguments":":1}"}}`,
			`{"id":"a","function":{"name":"view","arguments":null}}`,
			`{"index":1,"id":"a","function":{"name":"view","arguments":"{\"n\":2}"}}`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			var events []string
			for _, delta := range deltas {
				events = append(events,
					`{"error":null,"choices":[{"delta":{"content":null,"tool_calls":[`+delta+`]}}]}`)
			}
			reply, err := replyTo(t, model.OpenAI, append(events, finish("stop"))...)
			require.NoError(t, err)
			require.Len(t, reply.Calls, 2)
			assert.NotEqual(t, reply.Calls[0].ID, reply.Calls[1].ID)
			for i, call := range reply.Calls {
				assert.NotEmpty(t, call.ID)
				assert.Equal(t, fmt.Sprintf(`view {"n":%d}`, i+1), call.Name+" "+string(call.Arguments))
			}
		})
	}
}

func TestAnthropicThinkingAndUsage(t *testing.T) {
	reply, err := replyTo(t, model.Anthropic,
		`{"type":"message_start","message":{"usage":{"input_tokens":5,"cache_read_input_tokens":7,`+
			`"cache_creation_input_tokens":9,"output_tokens":1}}}`,
		`{"type":"content_block_start","index":0,"content_block":{"type":"thinking","thinking":""}}`,
		`{"type":"content_block_delta","index":0,"delta":{"type":"thinking_delta","thinking":"Hmm"}}`,
		`{"type":"a_future_event"}`,
		`{"type":"content_block_start","index":1,"content_block":{"type":"tool_use","id":"t","name":"view",`+
			`"input":{"n":1}}}`,
		`{"type":"message_delta","delta":{"stop_reason":"tool_use"},"usage":{"input_tokens":null,"output_tokens":30}}`,
		`{"type":"message_stop"}`,
	)
	require.NoError(t, err)
	assert.Equal(t, model.Reply{
		Reasoning: reply.Reasoning, ReasoningText: "Hmm",
		Calls: []model.ToolCall{{ID: "t", Name: "view", Arguments: json.RawMessage(`{"n":1}`)}},
		Usage: model.Usage{Input: 5, CacheRead: 7, CacheWrite: 9, Output: 30},
	}, reply)
}

func TestStreamsThatEndWithoutAReplyAreErrors(t *testing.T) {
	const (
		stop      = `{"type":"message_stop"}`
		wholeCall = `{"type":"response.output_item.done","item":{"type":"function_call","call_id":"a","name":"view",` +
			`"arguments":"{}"}}`
	)
	for _, c := range []struct {
		provider string
		events   []string
		kind     fault.Kind
	}{
		{model.OpenAI, []string{`{"choices":[{"delta":{"content":"Half"}}]}`, "[DONE]"}, fault.Transient},
		{model.OpenAI, []string{finish("error"), "[DONE]"}, fault.Transient},
		{model.OpenAI, []string{finish("insufficient_system_resource"), "[DONE]"}, fault.Transient},
		{model.OpenAI, []string{finish("function_call_filter: MALFORMED_FUNCTION_CALL"), "[DONE]"}, fault.Transient},
		{model.Anthropic, []string{`{"type":"message_delta","delta":{"stop_reason":"new"}}`, stop}, fault.Transient},
		{
			model.OpenAIResponses, []string{`{"type":"response.failed","response":{"error":{"code":"bio_policy"}}}`},
			fault.Deterministic,
		},
		{
			model.OpenAIResponses, []string{`{"type":"error","code":"data_residency_mismatch"}`},
			fault.Deterministic,
		},
		{model.OpenAI, []string{finish("content_filter"), "[DONE]"}, fault.Deterministic},
		{model.OpenAIResponses, []string{wholeCall}, fault.Transient},
		{model.OpenAIResponses, []string{wholeCall, "[DONE]"}, fault.Transient},
		{
			model.OpenAIResponses, []string{wholeCall, `{"type":"response.failed","response":{"error":null}}`},
			fault.Transient,
		},
		{
			model.OpenAIResponses,
			[]string{wholeCall, `{"type":"response.failed","response":{"error":{"code":"rate_limit_exceeded"}}}`},
			fault.RateLimited,
		},
		{
			model.OpenAIResponses, []string{`{"type":"error","code":"context_length_exceeded","message":"Too long"}`},
			fault.Deterministic,
		},
		{
			model.OpenAIResponses,
			[]string{wholeCall, `{"type":"response.incomplete","response":{"incomplete_details":null}}`},
			fault.Transient,
		},
		{
			model.OpenAIResponses,
			[]string{`{"type":"response.incomplete","response":{"incomplete_details":{"reason":"content_filter"}}}`},
			fault.Deterministic,
		},
		{
			model.OpenAIResponses,
			[]string{
				`{"type":"response.completed","response":{"output":[{"type":"function_call","status":"incomplete"}]}}`,
			},
			fault.Transient,
		},
		{model.Anthropic, []string{stop}, fault.Transient},
		{model.Anthropic, []string{`{"type":"message_delta","delta":{"stop_reason":"end_turn"}}`}, fault.Transient},
		{
			model.Anthropic, []string{`{"type":"message_delta","delta":{"stop_reason":"refusal"}}`, stop},
			fault.Deterministic,
		},
	} {
		_, err := replyTo(t, c.provider, c.events...)
		require.Error(t, err, c.events)
		assert.Equal(t, c.kind, fault.Of(err).Kind, c.events)
	}
}

func TestAServersQuirksAreMetAndRemembered(t *testing.T) {
	const completed = `{"type":"response.completed","response":{}}`
	for _, c := range []struct {
		provider, complaint, marker string
		wanted                      bool
	}{
		{
			model.OpenAI, "To use function tools, use /v1/responses or set reasoning_effort to 'none'.",
			`"store":false`, true,
		},
		{
			model.OpenAI, "Unexpected role 'user' after role 'tool'",
			`{"role":"assistant","content":"I have the results."},{"role":"user"`, true,
		},
		{
			model.OpenAI, "The reasoning_content in the thinking mode must be passed back to the API.",
			`"reasoning_content":""`, true,
		},
		{
			model.OpenAI, "Function call is missing a thought_signature in functionCall parts.",
			"skip_thought_signature_validator", true,
		},
		{model.OpenAIResponses, "Unsupported parameter: 'reasoning.summary'", `"summary"`, false},
		{model.OpenAIResponses, "Encrypted content is not supported with this model.", `"include"`, false},
	} {
		var requests atomic.Int32
		client := clientOf(t, c.provider, func(w http.ResponseWriter, r *http.Request) {
			requests.Add(1)
			body, _ := io.ReadAll(r.Body)
			if strings.Contains(string(body), c.marker) != c.wanted {
				http.Error(w, `{"error":{"message":"`+c.complaint+`"}}`, http.StatusBadRequest)
				return
			}
			writeEvents(w, finish("stop"), completed)
		})
		for range 2 {
			_, err := client.Complete(t.Context(),
				answered(task(), model.Reply{Calls: []model.ToolCall{{ID: "a", Name: "view"}}}), nil)
			require.NoError(t, err)
		}
		assert.EqualValues(t, 3, requests.Load(), c.complaint)
	}
}
