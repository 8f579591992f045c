package model

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/openai/openai-go/v3"
	"github.com/stretchr/testify/require"
)

// BenchmarkEncoding compares our request types with the SDKs' on 100 turns with 4 KB results.
func BenchmarkEncoding(b *testing.B) {
	req := Request{Messages: []Message{{Role: RoleUser, Text: "Fix it."}}}
	for i := range 100 {
		call := ToolCall{ID: fmt.Sprint("call_", i), Name: "view", Arguments: json.RawMessage(`{"path":"main.go"}`)}
		req.Messages = append(req.Messages, Message{Role: RoleAssistant, Text: "Reading.", Calls: []ToolCall{call}},
			Message{
				Role:   RoleTool,
				CallID: call.ID,
				Text:   strings.Repeat("12\tif err != nil { return \"failed\" }\n", 110),
			})
	}
	history, _ := withReasoning(Config{}, req.Messages, false)
	c := conversation{Request: req, cfg: Config{Model: "m"}, history: history}
	measure := func(name string, encode func() ([]byte, error)) []byte {
		body, err := encode()
		require.NoError(b, err)
		require.Greater(b, len(body), 400_000, name)
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				_, _ = encode()
			}
		})
		return body
	}

	var messages anthropic.MessageNewParams
	require.NoError(b, json.Unmarshal(
		measure("anthropic", func() ([]byte, error) { return json.Marshal(encodeAnthropic(c)) }), &messages,
	))
	measure("anthropic-sdk", messages.MarshalJSON)

	var chat openai.ChatCompletionNewParams
	require.NoError(b,
		json.Unmarshal(measure("openai", func() ([]byte, error) { return json.Marshal(encodeOpenAI(c)) }), &chat))
	measure("openai-sdk", chat.MarshalJSON)
}
