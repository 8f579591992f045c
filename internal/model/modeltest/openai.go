package modeltest

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/handoff/handoff/internal/model"
)

// openAIFormat is chat completions, with DeepSeek's reasoning_content and Gemini's signatures.
type openAIFormat struct{}

func (openAIFormat) key(header http.Header) string {
	return strings.TrimPrefix(header.Get("Authorization"), "Bearer ")
}

type function struct {
	ID    string
	Extra struct {
		Google struct {
			Signature string `json:"thought_signature"`
		}
	} `json:"extra_content"`
	Function struct {
		Name, Description, Arguments string
		Parameters                   json.RawMessage
	}
}

func (f openAIFormat) parse(_ http.Header, body []byte) (Request, error) {
	var wire struct {
		Model      string
		Stream     bool
		Effort     string `json:"reasoning_effort"`
		MaxTokens  int    `json:"max_tokens"`
		Tools      []function
		ToolChoice string `json:"tool_choice"`
		Messages   []struct {
			Role      model.Role
			Content   content
			Reasoning string     `json:"reasoning_content"`
			Calls     []function `json:"tool_calls"`
			CallID    string     `json:"tool_call_id"`
		}
	}
	if err := json.Unmarshal(body, &wire); err != nil {
		return Request{}, err
	}
	if !wire.Stream {
		return Request{}, errNotStreamed
	}
	req := Request{Model: wire.Model, Effort: wire.Effort, OutputLimit: wire.MaxTokens}
	req.NoCalls = wire.ToolChoice == "none"
	for _, tool := range wire.Tools {
		req.Tools = append(req.Tools, model.Tool{
			Name:        tool.Function.Name,
			Description: tool.Function.Description,
			Schema:      tool.Function.Parameters,
		})
	}
	for _, m := range wire.Messages {
		if m.Role == "system" {
			req.System += m.Content.text()
			continue
		}
		if m.Role != model.RoleUser && len(m.Content.images()) > 0 {
			return Request{}, errors.New("image URLs are only allowed for messages with role 'user'")
		}
		message := model.Message{Role: m.Role, Text: m.Content.text(), Images: m.Content.images(), CallID: m.CallID}
		for _, call := range m.Calls {
			message.Calls = append(message.Calls, model.ToolCall{
				ID:        call.ID,
				Name:      call.Function.Name,
				Arguments: json.RawMessage(call.Function.Arguments),
			})
		}
		if m.Reasoning != "" && len(m.Calls) > 0 {
			req.addThought(m.Reasoning, m.Calls[0].Extra.Google.Signature)
		} else if m.Reasoning != "" { // Only a call carries a signature.
			req.addThought(m.Reasoning, f.sign("", m.Reasoning))
		}
		req.add(message)
	}
	return req, nil
}

func (f openAIFormat) events(req Request, res Response) []string {
	var events []string
	chunk := func(choices []Args, usage Args) {
		events = append(events, "data: "+encode(Args{
			"id":      fmt.Sprint("chatcmpl-", req.Step),
			"object":  "chat.completion.chunk",
			"created": 1,
			"model":   req.Model,
			"choices": choices,
			"usage":   usage,
		}))
	}
	delta := func(delta Args, finishReason any) {
		chunk([]Args{{"index": 0, "delta": delta, "finish_reason": finishReason}}, nil)
	}

	u := usage(req, res)
	finishReason := "stop"
	delta(Args{"role": "assistant", "content": ""}, nil)
	for _, piece := range pieces(res.Reasoning) {
		delta(Args{"reasoning_content": piece}, nil)
	}
	for _, piece := range pieces(res.Text) {
		delta(Args{"content": piece}, nil)
	}
	for i, call := range res.Calls {
		start := Args{
			"index":    i,
			"id":       call.ID,
			"type":     "function",
			"function": Args{"name": call.Name, "arguments": ""},
		}
		if i == 0 && res.Reasoning != "" {
			start["extra_content"] = Args{"google": Args{"thought_signature": f.sign("", res.Reasoning)}}
		}
		delta(Args{"tool_calls": []Args{start}}, nil)
		for _, piece := range pieces(string(call.Arguments)) {
			delta(Args{"tool_calls": []Args{{"index": i, "function": Args{"arguments": piece}}}}, nil)
		}
		finishReason = "tool_calls"
	}
	if res.Truncated {
		finishReason = "length"
	}
	if res.Refused {
		finishReason = "content_filter"
	}
	delta(Args{}, finishReason)
	chunk([]Args{}, Args{
		"prompt_tokens":         u.Input + u.CacheRead,
		"completion_tokens":     u.Output,
		"total_tokens":          u.Input + u.CacheRead + u.Output,
		"prompt_tokens_details": Args{"cached_tokens": u.CacheRead},
	})
	return append(events, "data: [DONE]")
}

var openAIErrorCodes = map[int]any{401: "invalid_api_key", 404: "model_not_found", 429: "rate_limit_exceeded"}

func (openAIFormat) errorBody(status int, message string) any {
	kind := "invalid_request_error"
	if status >= http.StatusInternalServerError {
		kind = "server_error"
	}
	return Args{"error": Args{"type": kind, "code": openAIErrorCodes[status], "param": nil, "message": message}}
}

func (openAIFormat) sign(_, reasoning string) string { return hash(reasoning) }

func (openAIFormat) wording() wording {
	return wording{
		contextFull: "This model's maximum context length is 128000 tokens. Please reduce the length of the " +
			"messages.",
		badReasoning:     "Corrupted thought signature.",
		missingReasoning: "The `reasoning_content` in the thinking mode must be passed back to the API.",
	}
}
