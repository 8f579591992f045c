package modeltest_test

import (
	"encoding/json"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/model"
	"github.com/handoff/handoff/internal/model/modeltest"
)

type asker func(messages ...model.Message) (string, error)

func start(t *testing.T, provider string) (*modeltest.Server, asker) {
	server, err := modeltest.Start(modeltest.Options{})
	require.NoError(t, err)
	t.Cleanup(server.Close)
	client, err := model.New(server.Config(provider))
	require.NoError(t, err)
	tools := []model.Tool{{Name: "view", Schema: json.RawMessage(`{"type":"object"}`)}}
	return server, func(messages ...model.Message) (string, error) {
		reply, err := client.Complete(t.Context(), model.Request{Tools: tools, Messages: messages}, nil)
		return reply.Text, err
	}
}

func user(text string) model.Message { return model.Message{Role: model.RoleUser, Text: text} }

var (
	call   = model.Message{Role: model.RoleAssistant, Calls: []model.ToolCall{{ID: "a", Name: "view"}}}
	result = model.Message{Role: model.RoleTool, CallID: "a", Text: "seen"}
)

func TestTheRequestAloneChoosesTheStep(t *testing.T) {
	server, ask := start(t, model.Anthropic)
	server.Script("", modeltest.Say("fallback"))
	server.Script("fix", modeltest.Say("short"))
	server.Script("fix the parser", modeltest.Delay(time.Millisecond, modeltest.Say("long")),
		modeltest.Func(func(r modeltest.Request) modeltest.Step {
			return modeltest.Say(r.LastToolResult() + ", " + r.LastUserMessage())
		}))
	for want, messages := range map[string][]model.Message{
		"fallback":    {user("other"), user("fix")},
		"short":       {user("fix it")},
		"long":        {user("please fix the parser")},
		"seen, hurry": {user("fix the parser"), call, result, user("hurry")},
	} {
		text, err := ask(messages...)
		require.NoError(t, err)
		assert.Equal(t, want, text)
	}
	assert.Len(t, server.Requests("parser"), 2)
	_, err := ask(user("fix it"), call, result)
	assert.ErrorContains(t, err, "no step 1")
}

func TestOnceCountsEachConversationApart(t *testing.T) {
	server, ask := start(t, model.OpenAI)
	server.Script("", modeltest.Once(modeltest.RateLimit(2*time.Second), modeltest.Say("ok")))
	for _, prompt := range []string{"one", "two"} {
		_, err := ask(user(prompt))
		assert.Equal(t, 2*time.Second, fault.Of(err).RetryAfter)
		_, err = ask(user(prompt))
		assert.NoError(t, err)
	}
}

func TestAHoldDelaysOnlyItsOwnConversation(t *testing.T) {
	server, ask := start(t, model.OpenAI)
	hold := modeltest.NewHold()
	done := make(chan error, 1)
	server.Script("held", hold.Then(modeltest.Say("ok")))
	server.Script("free", modeltest.Fail(http.StatusBadGateway))
	go func() { _, err := ask(user("held")); done <- err }()
	<-hold.Reached()
	_, err := ask(user("free"))
	assert.ErrorContains(t, err, "502")
	assert.Empty(t, done)
	hold.Release()
	assert.NoError(t, <-done)
}

func TestMalformedHistoriesAreRefused(t *testing.T) {
	for _, provider := range model.Providers {
		_, ask := start(t, provider)
		for want, messages := range map[string][]model.Message{
			"must begin with":      {call, result},
			"not end with":         {user("go"), call},
			"have no result":       {user("go"), call, user("and")},
			"answers no open tool": {user("go"), call, result, result},
			"unique ID":            {user("go"), call, result, call, result},
		} {
			_, err := ask(messages...)
			assert.ErrorContains(t, err, want, provider)
		}
	}
}
