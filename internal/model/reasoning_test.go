package model_test

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/model"
	"github.com/handoff/handoff/internal/model/modeltest"
)

func thinking(reasoning string) modeltest.Step {
	return modeltest.Think(reasoning,
		modeltest.Together(modeltest.Say("Looking."), modeltest.Call("view", modeltest.Args{"path": "a"})))
}

func advance(t *testing.T, client model.Client, req model.Request) model.Request {
	t.Helper()
	reply, err := client.Complete(t.Context(), req, nil)
	require.NoError(t, err)
	return answered(req, reply)
}

func TestReasoningComesBack(t *testing.T) {
	eachProvider(t, func(t *testing.T, provider string) {
		server, client := scripted(t, provider, thinking("First <this>"), thinking("Then that"), modeltest.Say("Done."))
		reply, err := client.Complete(t.Context(), task(), nil)
		require.NoError(t, err)
		assert.Equal(t, "First <this>", reply.ReasoningText)
		advance(t, client, advance(t, client, answered(task(), reply)))
		assert.Equal(t, []string{"First <this>", "Then that"}, server.Requests("")[2].Reasoning())

		for _, damaged := range [][]byte{nil, bytes.ReplaceAll(reply.Reasoning, []byte("First"), []byte("Last"))} {
			reply.Reasoning = damaged
			_, err = client.Complete(t.Context(), answered(task(), reply), nil)
			assert.ErrorContains(t, err, "refused the request", "the stand-in wants it back unaltered")
		}
	})
}

func TestAnotherModelDropsReasoning(t *testing.T) {
	server, client := scripted(t, model.Anthropic, thinking("Private"), modeltest.Say("Done."))
	req := advance(t, client, task())
	advance(t, connect(t, server.Config(model.OpenAIResponses)), req)
	assert.NotContains(t, string(server.Requests("")[1].Body), "Private")
	assert.NotContains(t, sentBy(t, model.Anthropic, req), "Private")
}

func TestReasoningThatCompactionInvalidatedIsDroppedOnce(t *testing.T) {
	server, client := scripted(t, model.Anthropic, thinking("One"), thinking("Two"), thinking("Three"),
		modeltest.Say("Done."))
	req := advance(t, client, advance(t, client, task()))
	req.Messages[2].Text = "[Cleared.]"
	req = advance(t, client, req)
	advance(t, connect(t, server.Config(model.Anthropic)), req)
	assert.Empty(t, server.Requests("")[2].Reasoning())
	assert.Equal(t, []string{"Three"}, server.Requests("")[3].Reasoning(),
		"later reasoning is kept, even by a new client")
}

// sentBy returns the body of the request that a client for the model "m" sends.
func sentBy(t *testing.T, provider string, req model.Request) string {
	bodies := make(chan []byte, 1)
	_, err := clientOf(t, provider, func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		bodies <- body
	}).Complete(t.Context(), req, nil)
	require.ErrorContains(t, err, "cut off")
	return string(<-bodies)
}

// sentBack returns, as JSON, the messages or items that follow the task when a reply is sent back.
func sentBack(t *testing.T, provider string, reply model.Reply) string {
	req := task()
	req.System = ""
	req.Messages = append(req.Messages,
		model.Message{Role: model.RoleAssistant, Text: reply.Text, Calls: reply.Calls, Reasoning: reply.Reasoning})
	req.Messages = append(req.Messages, model.Message{Role: model.RoleUser, Text: "Go on"})
	var body struct{ Messages, Input []json.RawMessage }
	require.NoError(t, json.Unmarshal([]byte(sentBy(t, provider, req)), &body))
	all := append(body.Messages, body.Input...)
	middle, err := json.Marshal(all[1 : len(all)-1])
	require.NoError(t, err)
	return string(middle)
}

func TestAnthropicBlocksKeepTheirOrder(t *testing.T) {
	const (
		omitted  = `{"type":"thinking","thinking":"","signature":"s1"}`
		first    = `{"type":"text","text":"Één"}`
		call     = `{"type":"tool_use","id":"t","name":"view","input":{"n":1}}`
		redacted = `{"type":"redacted_thinking","data":"opaque"}`
		second   = `{"type":"text","text":"Two"}`
	)
	play := func(stopReason string, blocks ...string) model.Reply {
		var events []string
		for _, block := range blocks {
			events = append(events, `{"type":"content_block_start","content_block":`+block+`}`)
		}
		reply, err := replyTo(t, model.Anthropic, append(events,
			`{"type":"message_delta","delta":{"stop_reason":"`+stopReason+`"}}`, `{"type":"message_stop"}`)...)
		require.NoError(t, err)
		return reply
	}
	message := func(blocks string) string { return `[{"role":"assistant","content":[` + blocks + `]}]` }

	reply := play("tool_use", omitted, first, call, redacted, second)
	assert.JSONEq(t, message(omitted+","+first+","+call+","+redacted+","+second), sentBack(t, model.Anthropic, reply))

	reply.Text = "***"
	reply.Calls = nil
	assert.JSONEq(t, message(omitted+`,{"type":"text","text":"***"}`), sentBack(t, model.Anthropic, reply),
		"masked, and without its call")

	reply = play("max_tokens", `{"type":"thinking","thinking":"Half a th"}`)
	assert.JSONEq(t, message(`{"type":"text","text":"(empty)"}`), sentBack(t, model.Anthropic, reply))
}

func TestResponsesItemsKeepTheirOrderAndPhase(t *testing.T) {
	const items = `[{"type":"reasoning","id":"rs_1","summary":[],"encrypted_content":"opaque"},` +
		`{"type":"message","id":"msg_1","status":"completed","role":"assistant","phase":"commentary",` +
		`"content":[{"type":"output_text","text":"Looking.","annotations":[]}]},` +
		`{"type":"function_call","id":"fc_1","call_id":"a","name":"view","arguments":"{}"}]`
	reply, err := replyTo(t, model.OpenAIResponses, `{"type":"response.completed","response":{"output":`+items+`}}`)
	require.NoError(t, err)
	assert.JSONEq(t, items, sentBack(t, model.OpenAIResponses, reply))
}

func TestChatServersGetBackTheFieldsThatTheySent(t *testing.T) {
	for _, fields := range []string{
		`"reasoning_content":""`,
		`"reasoning":"Hmm"`,
		`"extra_content":{"google":{"thought_signature":"s"}}`,
		`"tool_calls":[{"id":"a","type":"function","function":{"name":"view","arguments":"{}"},` +
			`"extra_content":{"google":{"thought_signature":"s"}}}]`,
	} {
		message := `{"role":"assistant","content":"Looking.",` + fields + `}`
		reply, err := replyTo(t, model.OpenAI, `{"choices":[{"delta":`+message+`}]}`,
			`{"choices":[{"delta":{"reasoning_content":null,"extra_content":null}}]}`, finish("stop"))
		require.NoError(t, err)
		assert.JSONEq(t, "["+message+"]", sentBack(t, model.OpenAI, reply))
	}
}
