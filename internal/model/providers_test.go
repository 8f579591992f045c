package model_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/model"
)

// recorder is a server that keeps the bodies that it gets, and answers them in every format at once.
type recorder struct {
	model.Client
	bodies []string
	// complain, if set, returns the error with which to refuse a body, or "".
	complain func(body string) string
	// events come before the events that end the reply.
	events []string
}

// record returns a client whose requests go to a recorder, whatever address cfg has.
func record(t *testing.T, cfg model.Config) *recorder {
	if cfg.Provider == model.OpenAI && cfg.BaseURL == "" {
		cfg.BaseURL = "http://localhost" // OpenAI's own host would get the Responses API.
	}
	cfg.APIKey = key
	r := &recorder{Client: connect(t, cfg)}
	model.SetURL(r.Client, serve(t, func(w http.ResponseWriter, req *http.Request) {
		body, _ := io.ReadAll(req.Body)
		r.bodies = append(r.bodies, string(body))
		if r.complain != nil && r.complain(string(body)) != "" {
			http.Error(w, fmt.Sprintf(`{"error":{"message":%q}}`, r.complain(string(body))), http.StatusBadRequest)
			return
		}
		writeEvents(w, r.events...)
		writeEvents(w, finish("stop"), `{"type":"message_delta","delta":{"stop_reason":"end_turn"}}`,
			`{"type":"message_stop"}`, `{"type":"response.completed","response":{}}`)
	}))
	return r
}

// send completes a request, and returns the body that the server accepted.
func (r *recorder) send(t *testing.T, req model.Request) string {
	t.Helper()
	_, err := r.Complete(t.Context(), req, nil)
	require.NoError(t, err)
	return r.bodies[len(r.bodies)-1]
}

func complainOf(marker, complaint string) func(string) string {
	return func(body string) string {
		if strings.Contains(body, marker) {
			return complaint
		}
		return ""
	}
}

func called(ids ...string) (reply model.Reply) {
	for _, id := range ids {
		reply.Calls = append(reply.Calls, model.ToolCall{ID: id, Name: "view"})
	}
	return reply
}

func TestEffortAndTheOutputLimitAreSent(t *testing.T) {
	eachProvider(t, func(t *testing.T, provider string) {
		server, client := scripted(t, provider)
		require.NoError(t, model.Ping(t.Context(), client))
		cfg := server.Config(provider)
		cfg.Effort = "high"
		cfg.MaxOutputTokens = 9000
		require.NoError(t, model.Ping(t.Context(), connect(t, cfg)))
		requests := server.Requests("")
		assert.Empty(t, requests[0].Effort)
		assert.Equal(t, "high", requests[1].Effort)
		assert.Equal(t, 9000, requests[1].OutputLimit)
	})
}

func TestClaudeThinksWithASummaryAndHasItsRealOutputLimit(t *testing.T) {
	cfg := model.Config{Provider: model.Anthropic, Model: "claude-sonnet-5-5"}
	body := record(t, cfg).send(t, task())
	assert.Contains(t, body, `"thinking":{"type":"adaptive","display":"summarized"}`)
	assert.Contains(t, body, `"max_tokens":128000`)

	cfg.Model = "claude-haiku-4-5"
	assert.NotContains(t, record(t, cfg).send(t, task()), "thinking")
}

func TestAnOutputLimitThatIsRefusedIsChanged(t *testing.T) {
	for complaint, c := range map[string]struct {
		accepted string
		requests int
	}{
		"max_tokens is too large: 32000":                                   {`"max_tokens":16000`, 3},
		"'max_tokens' is unsupported. Use 'max_completion_tokens' instead": {`"max_completion_tokens":32000`, 3},
		// The next request may have more room, so it starts from the full limit.
		"The maximum context length is 65536 tokens (40000 in the messages, 32000 in the completion)": {
			`"max_tokens":16000`, 4,
		},
	} {
		r := record(t, model.Config{Provider: model.OpenAI, Model: "m", MaxOutputTokens: 32_000})
		r.complain = complainOf(`"max_tokens":32000`, complaint)
		r.send(t, task())
		assert.Contains(t, r.send(t, task()), c.accepted)
		assert.Len(t, r.bodies, c.requests, complaint)
	}
}

func TestClaudeIsCachedThroughAGateway(t *testing.T) {
	req := answered(answered(task(), called("a")), called("b"))
	for provider, marks := range map[string]int{model.OpenAI: 3, model.OpenAIResponses: 1} {
		cfg := model.Config{Provider: provider, Model: "anthropic/claude-sonnet-5.5", BaseURL: "http://127.0.0.1"}
		r := record(t, cfg)
		assert.Equal(t, marks, strings.Count(r.send(t, req), `"cache_control":{"type":"ephemeral"}`))
		r.complain = complainOf("cache_control", "Unknown parameter: cache_control")
		assert.NotContains(t, r.send(t, req), "cache_control")

		cfg.Model = "deepseek-chat"
		assert.NotContains(t, record(t, cfg).send(t, req), "cache_control")
	}
}

func TestToolsThatAreLoadedLaterLeaveAnthropicsCachedToolsAlone(t *testing.T) {
	r := record(t, model.Config{Provider: model.Anthropic, Model: "claude-sonnet-5-5"})
	before, _, _ := strings.Cut(r.send(t, task()), `],"system"`)
	req := answered(task(), called("load", "other"))
	req.Tools = append(req.Tools, model.Tool{Name: "click", Schema: req.Tools[0].Schema, LoadedBy: "load"})
	body := r.send(t, req)
	assert.Contains(
		t,
		body,
		before+`,{"name":"click","description":"","input_schema":{"type":"object"},"defer_loading":true}]`,
	)
	assert.Contains(t, body, `"tool_use_id":"load","content":[{"type":"tool_reference","tool_name":"click"}]`)
	assert.Contains(t, body, `"result of other"},{"type":"text","text":"The result of call load:\nresult of load"}`)

	summarised := req
	summarised.Messages = req.Messages[:1]
	assert.NotContains(t, r.send(t, summarised), "defer_loading")
	r.complain = complainOf("defer_loading", "This model does not support tool_reference blocks")
	assert.Contains(t, r.send(t, req), `"content":"result of load"`)
}

func TestALongCacheIsAskedForAndCounted(t *testing.T) {
	r := record(t, model.Config{Provider: model.Anthropic, Model: "m"})
	r.events = []string{`{"type":"message_start","message":{"usage":{"cache_creation_input_tokens":9,` +
		`"cache_creation":{"ephemeral_1h_input_tokens":7}}}}`}
	req := task()
	req.LongCache = true
	reply, err := r.Complete(t.Context(), req, nil)
	require.NoError(t, err)
	assert.Equal(t, 3, strings.Count(r.bodies[0], `"ttl":"1h"`))
	assert.Equal(t, model.Usage{CacheWrite: 9, LongCacheWrite: 7}, reply.Usage)
}

func TestAnthropicGetsAnotherProvidersCallIDsInItsOwnForm(t *testing.T) {
	r := record(t, model.Config{Provider: model.Anthropic, Model: "m"})
	assert.Equal(t, 2, strings.Count(r.send(t, answered(task(), called("functions.view:0"))), `"functions_view-0"`))
}

func TestGeminisThinkingIsCounted(t *testing.T) {
	reply, err := replyTo(t, model.OpenAI, finish("stop"),
		`{"usage":{"prompt_tokens":18,"completion_tokens":11,"total_tokens":227}}`)
	require.NoError(t, err)
	assert.Equal(t, model.Usage{Input: 18, Output: 209}, reply.Usage)
}

func TestGeminiGetsSchemasThatItKnows(t *testing.T) {
	r := record(t, model.Config{Provider: model.OpenAI, Model: "m"})
	r.complain = complainOf("$ref", `Unknown name "$ref" at 'tools[0].function_declarations[0].parameters'`)
	req := task()
	req.Tools[0].Schema = json.RawMessage(`{"type":"object","additionalProperties":false,
		"properties":{"tree":{"$ref":"#/$defs/node"},"const":{"type":["null","integer"],"enum":[1]}},
		"$defs":{"node":{"type":"object","properties":{"child":{"$ref":"#/$defs/node"}}}}}`)
	assert.Contains(t, r.send(t, req), `"parameters":{"properties":{"const":{"type":"integer"},`+
		`"tree":{"properties":{"child":{"type":"object"}},"type":"object"}},"type":"object"}`)
}

func TestMistralsContentInParts(t *testing.T) {
	reply, err := replyTo(t, model.OpenAI,
		`{"choices":[{"delta":{"content":[{"type":"thinking","thinking":[{"type":"text","text":"Hmm"}]}]}}]}`,
		`{"choices":[{"delta":{"content":[{"type":"text","text":"Do"}]}}]}`,
		`{"choices":[{"delta":{"content":"ne."}}]}`, finish("stop"))
	require.NoError(t, err)
	assert.Equal(t, model.Reply{Text: "Done.", ReasoningText: "Hmm"}, reply)
}

func TestOpenRoutersReasoningGoesBackWhole(t *testing.T) {
	r := record(t, model.Config{Provider: model.OpenAI, Model: "m"})
	for _, detail := range []string{
		`{"type":"reasoning.text","text":"Let","index":0}`, `{"type":"reasoning.text","text":" me","index":0}`,
		`{"type":"reasoning.text","signature":"s","index":0}`, `{"type":"reasoning.encrypted","data":"d","index":0}`,
	} {
		r.events = append(r.events, `{"choices":[{"delta":{"reasoning_details":[`+detail+`]}}]}`)
	}
	assert.Contains(t, r.send(t, advance(t, r, task())),
		`"reasoning_details":[{"index":0,"signature":"s","text":"Let me","type":"reasoning.text"},`+
			`{"data":"d","index":0,"type":"reasoning.encrypted"}]`)
}

func TestARefusalKeepsItsReasonAndItsUsage(t *testing.T) {
	reply, err := replyTo(t, model.Anthropic, `{"type":"message_delta","usage":{"input_tokens":5,"output_tokens":3},`+
		`"delta":{"stop_reason":"refusal","stop_details":{"category":"cyber","explanation":"No."}}}`,
		`{"type":"message_stop"}`)
	require.ErrorIs(t, err, model.ErrRefused)
	assert.Contains(t, fault.Explain(err), "(cyber: No.). Reword the task")
	assert.Equal(t, model.Usage{Input: 5, Output: 3}, reply.Usage)
}

func rejectionOf(t *testing.T, status int, body string) error {
	return model.Ping(t.Context(),
		clientOf(t, model.OpenAI, func(w http.ResponseWriter, _ *http.Request) { http.Error(w, body, status) }))
}

func TestEveryProvidersWordsForAnOverflow(t *testing.T) {
	for body, status := range map[string]int{
		`[{"error":{"message":"The input token count (9) exceeds the maximum number of tokens allowed (8)."}}]`:   400,
		`{"error":"This model's maximum prompt length is 8 but the request contains 9 tokens."}`:                  400,
		`{"message":"Input is too long for requested model."}`:                                                    400,
		`{"error":{"message":"Please reduce the length of the messages or completion."}}`:                         400,
		`{"error":{"message":"Your request exceeded model token limit: 8"}}`:                                      400,
		`{"error":{"message":"Request too large for m on tokens per min (TPM): Limit 8, Requested 9."}}`:          429,
		`{"error":{"message":"Provider returned error","metadata":{"raw":"{\"error\":\"prompt is too long\"}"}}}`: 400,
	} {
		assert.ErrorIs(t, rejectionOf(t, status, body), model.ErrContextFull, body)
	}
}

func TestLimitsThatAShortWaitDoesNotLift(t *testing.T) {
	err := rejectionOf(t, 429, `{"error":{"message":"This request would exceed your account's monthly spend limit."}}`)
	require.ErrorContains(t, err, "no quota left")

	const gemini = `[{"error":{"message":"Quota","details":[{"violations":[{"quotaId":%q}]},{"retryDelay":"37s"}]}}]`
	err = rejectionOf(t, 429, fmt.Sprintf(gemini, "GenerateRequestsPerMinutePerProjectPerModel"))
	assert.Equal(t, 37*time.Second, fault.Of(err).RetryAfter)
	err = rejectionOf(t, 429, fmt.Sprintf(gemini, "GenerateRequestsPerDayPerProjectPerModel"))
	assert.Equal(t, 8, time.Now().Add(fault.Of(err).RetryAfter+time.Second).UTC().Hour())
}

func TestTheWindowIsReadFromServersThatTellIt(t *testing.T) {
	for _, c := range []struct {
		path, list string
		window     int
	}{
		{"/v1/models", `{"data":[{"id":"other","max_model_len":1},{"id":"m","max_model_len":8192}]}`, 8192},
		{"/v1/models", `{"data":[{"id":"a.gguf","meta":{"n_ctx":2048,"n_ctx_train":8192}}]}`, 2048},
		{"/api/ps", `{"models":[{"name":"other","context_length":1},{"name":"m:latest","context_length":4096}]}`, 4096},
		{"/v1/models", `{"data":[{"id":"m"}]}`, 0},
	} {
		client := clientOf(t, model.OpenAI, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == c.path {
				fmt.Fprint(w, c.list)
			}
		})
		assert.Equal(t, c.window, model.ServerWindow(t.Context(), client), c.list)
	}
}

func TestAResponseThatReachesTheLimitIsTruncatedWhateverItsStatus(t *testing.T) {
	r := record(t, model.Config{Provider: model.OpenAIResponses, Model: "m", MaxOutputTokens: 2000})
	r.events = []string{`{"type":"response.completed","response":{"usage":{"output_tokens":2000}}}`}
	reply, err := r.Complete(t.Context(), task(), nil)
	require.NoError(t, err)
	assert.True(t, reply.Truncated)
}

func TestARequestIsRepeatedIfTheServerClosedItsIdleConnection(t *testing.T) {
	var used sync.Map
	client := clientOf(t, model.OpenAI, func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		assert.NotContains(t, r.Header, "Idempotency-Key")
		if _, again := used.LoadOrStore(r.RemoteAddr, true); again {
			panic(http.ErrAbortHandler)
		}
		writeEvents(w, finish("stop"))
	})
	for range 3 {
		require.NoError(t, model.Ping(t.Context(), client))
	}
}

func TestCachedTokensThatAGatewayLeavesOutOfTheInputAreCounted(t *testing.T) {
	reply, err := replyTo(t, model.OpenAI, finish("stop"), `{"usage":{"prompt_tokens":5,"completion_tokens":1,`+
		`"total_tokens":106,"cache_creation_input_tokens":10,"prompt_tokens_details":{"cached_tokens":90}}}`)
	require.NoError(t, err)
	assert.Equal(t, model.Usage{Input: 5, Output: 1, CacheRead: 90, CacheWrite: 10}, reply.Usage)
}
