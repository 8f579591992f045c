package engine

import (
	"net/http"
	"net/http/httptest"
	"testing"

	acp "github.com/coder/acp-go-sdk"
	"github.com/stretchr/testify/assert"

	"github.com/handoff/handoff/internal/agent"
	"github.com/handoff/handoff/internal/model"
)

func TestACallInAnotherProvidersFormatFailsTheRunInPlainWords(t *testing.T) {
	current := &prompting{}
	gate := newGateway(t.Context(), agent.Model{Name: "local", Formats: []string{model.OpenAI}},
		&turns{current: current}, nil)
	gate.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodPost, "/v1/messages", nil))
	assert.EqualError(t, current.failure, "the engine needs a model whose provider is anthropic, which local is not")
}

func TestAnEnginesErrorIsShownWithoutItsJSON(t *testing.T) {
	err := &acp.RequestError{Code: -32603, Message: "Internal error", Data: []byte(`{"details": "no such model"}`)}
	assert.Equal(t, "Internal error: no such model", messageOf(err))
}
