package model_test

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/model"
	"github.com/handoff/handoff/internal/model/modeltest"
)

func eachProvider(t *testing.T, test func(t *testing.T, provider string)) {
	for _, provider := range model.Providers {
		t.Run(provider, func(t *testing.T) { test(t, provider) })
	}
}

func connect(t *testing.T, cfg model.Config) model.Client {
	client, err := model.New(cfg)
	require.NoError(t, err)
	return client
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func scripted(t *testing.T, provider string, steps ...modeltest.Step) (*modeltest.Server, model.Client) {
	server, err := modeltest.Start(modeltest.Options{})
	require.NoError(t, err)
	t.Cleanup(server.Close)
	server.Script("", steps...)
	return server, connect(t, server.Config(provider))
}

func task() model.Request {
	return model.Request{
		System: "Be brief.",
		Tools: []model.Tool{
			{Name: "view", Description: "Show a file.", Schema: json.RawMessage(`{"type":"object"}`)},
		},
		Messages: []model.Message{{Role: model.RoleUser, Text: "Fix <b> & co"}},
	}
}

func answered(req model.Request, reply model.Reply) model.Request {
	req.Messages = append(req.Messages,
		model.Message{Role: model.RoleAssistant, Text: reply.Text, Calls: reply.Calls, Reasoning: reply.Reasoning})
	for _, call := range reply.Calls {
		req.Messages = append(req.Messages,
			model.Message{Role: model.RoleTool, CallID: call.ID, Text: "result of " + call.ID})
	}
	req.Messages = append(req.Messages, model.Message{Role: model.RoleUser, Text: "Go on"})
	return req
}

func TestAConversationWithTools(t *testing.T) {
	eachProvider(t, func(t *testing.T, provider string) {
		server, client := scripted(t, provider, modeltest.Together(modeltest.Say("Looking at 日本語."),
			modeltest.Call("view", modeltest.Args{"path": "a"}), modeltest.Call("view", nil)),
			modeltest.Say("Done."))
		var deltas []string
		reply, err := client.Complete(t.Context(), task(), func(text string) { deltas = append(deltas, text) })
		require.NoError(t, err)
		assert.Greater(t, len(deltas), 1)
		assert.Equal(t, "Looking at 日本語.", strings.Join(deltas, ""))
		assert.Equal(t, []model.ToolCall{
			{ID: "call_0_0", Name: "view", Arguments: json.RawMessage(`{"path":"a"}`)},
			{ID: "call_0_1", Name: "view", Arguments: json.RawMessage(`{}`)},
		}, reply.Calls)

		next := answered(task(), reply)
		reply, err = client.Complete(t.Context(), next, nil)
		require.NoError(t, err)
		received := server.Requests("")[1]
		assert.Equal(t, next, received.Request)
		tokens := int64(len(received.Body) / 4)
		assert.Equal(t,
			model.Reply{Text: "Done.", Usage: model.Usage{Input: tokens - tokens/2, CacheRead: tokens / 2, Output: 2}},
			reply)
	})
}

func TestARequestExtendsThePreviousOne(t *testing.T) {
	const mark = `,"cache_control":{"type":"ephemeral"}`
	eachProvider(t, func(t *testing.T, provider string) {
		call := modeltest.Call("view", modeltest.Args{"path": "a"})
		server, client := scripted(t, provider, call, call, call)
		req := task()
		previous := ""
		for i := range 3 {
			reply, err := client.Complete(t.Context(), req, nil)
			require.NoError(t, err)
			req = answered(req, reply)
			body := string(server.Requests("")[i].Body)
			if provider == model.Anthropic {
				assert.Equal(t, min(3+i, 4), strings.Count(body, mark))
				assert.True(t, strings.HasSuffix(body, mark+"}]}]}"), "the newest block is marked")
			}
			body = strings.ReplaceAll(body, mark, "")
			assert.True(t, strings.HasPrefix(body, previous), "%s\ndoes not begin with\n%s", body, previous)
			previous = strings.TrimSuffix(body, "]}")
		}
	})
}

func TestSloppyRepliesLeaveAValidHistory(t *testing.T) {
	sloppy := modeltest.Reply(modeltest.Response{Text: " \n", Calls: []model.ToolCall{
		{ID: "same", Name: "view", Arguments: json.RawMessage(`{"path": "a`)},
		{ID: "same", Name: "functions.view", Arguments: json.RawMessage(`[1]`)},
		{ID: "not an ID"},
	}})
	eachProvider(t, func(t *testing.T, provider string) {
		_, client := scripted(t, provider, sloppy, sloppy, modeltest.Say(""), modeltest.Say("Done."))
		req := task()
		for range 4 {
			reply, err := client.Complete(t.Context(), req, nil)
			require.NoError(t, err)
			req = answered(req, reply)
		}
		assert.Equal(t, model.ToolCall{ID: "same", Name: "view", Arguments: json.RawMessage(`"{\"path\": \"a"`)},
			req.Messages[1].Calls[0])
	})
}

func TestUnfinishedReplies(t *testing.T) {
	eachProvider(t, func(t *testing.T, provider string) {
		call := modeltest.Bash("rm -r build")
		arguments := len(`{"command":"rm -r build"}`)
		server, client := scripted(t, provider, modeltest.Once(modeltest.Cut(call), modeltest.Truncate(call)))
		reply, err := client.Complete(t.Context(), task(), nil)
		require.ErrorContains(t, err, "cut off")
		assert.Equal(t, fault.Transient, fault.Of(err).Kind)
		assert.Equal(t, model.Reply{Usage: reply.Usage, Uncounted: true, StreamedBytes: arguments}, reply)
		assert.Len(t, server.Requests(""), 1)

		reply, err = client.Complete(t.Context(), task(), nil)
		require.NoError(t, err)
		assert.True(t, reply.Truncated)
	})
}

func TestAFullContextAndASummaryWithoutCalls(t *testing.T) {
	eachProvider(t, func(t *testing.T, provider string) {
		server, client := scripted(t, provider,
			modeltest.Once(modeltest.Overflow(), modeltest.Weigh(90_000, modeltest.Say("So far."))))
		req := task()
		_, err := client.Complete(t.Context(), req, nil)
		require.ErrorIs(t, err, model.ErrContextFull)

		req.NoCalls = true
		reply, err := client.Complete(t.Context(), req, nil)
		require.NoError(t, err)
		assert.EqualValues(t, 90_000, reply.Usage.Input)
		assert.Equal(t, req, server.Requests("")[1].Request)
	})
}

func TestCancellingACall(t *testing.T) {
	eachProvider(t, func(t *testing.T, provider string) {
		hold := modeltest.NewHold()
		_, client := scripted(t, provider, hold.Then(modeltest.Say("Late.")))
		ctx, cancel := context.WithCancel(t.Context())
		go func() { <-hold.Reached(); cancel() }()
		_, err := client.Complete(ctx, task(), nil)
		assert.ErrorIs(t, err, context.Canceled)
	})
}

func TestProbe(t *testing.T) {
	eachProvider(t, func(t *testing.T, provider string) {
		server, client := scripted(t, provider)
		require.NoError(t, model.Probe(t.Context(), client))
		assert.Equal(t, "OK", server.Requests("")[1].LastToolResult())

		server.Script(model.ProbeTool, modeltest.Say("I would rather talk."))
		require.ErrorContains(t, model.Probe(t.Context(), client), "did not call the tool")
		require.NoError(t, model.Ping(t.Context(), client))
		server.Script(model.ProbeTool, modeltest.Call(model.ProbeTool, nil), modeltest.Fail(http.StatusBadRequest))
		require.ErrorContains(t, model.Probe(t.Context(), client), "refused the request")

		badKey := server.Config(provider)
		badModel := server.Config(provider)
		badKey.APIKey = "sk-wrong"
		badModel.Model = "nonesuch"
		err := model.Probe(t.Context(), connect(t, badKey))
		require.ErrorContains(t, err, "rejected the API key")
		assert.NotContains(t, fault.Explain(err), "sk-wrong")
		assert.ErrorContains(t, model.Probe(t.Context(), connect(t, badModel)), `model "nonesuch" was not found`)
	})
}
