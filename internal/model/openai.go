package model

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
)

// errNeedsNoReasoning is how models after GPT-5.5 refuse tools over chat completions.
var errNeedsNoReasoning = errors.New("the model takes tools only with reasoning_effort set to none")

type openAIClient struct {
	endpoint
	noReasoning atomic.Bool
}

func newOpenAI(cfg Config, base url.URL) Client {
	const path = "chat/completions"
	// Only a bare host gets /v1: gateways serve the API under paths of their own.
	base.Path = strings.TrimSuffix(cmp.Or(base.Path, "/v1"), "/"+path) + "/"
	// Unlike NewClient, a literal takes no key, address or header from the environment.
	sdk := openai.Client{Options: []option.RequestOption{
		option.WithAPIKey(cfg.APIKey),
		option.WithBaseURL(base.String()),
		option.WithHTTPClient(httpClient),
		option.WithMaxRetries(0),
	}}
	post := func(ctx context.Context, body []byte, res **http.Response) error {
		return sdk.Post(ctx, path, body, res)
	}
	return &openAIClient{endpoint: endpoint{cfg: cfg, url: base.String() + path, stall: stallTimeout, post: post}}
}

func (c *openAIClient) Complete(ctx context.Context, req Request, onText func(string)) (Reply, error) {
	body := encodeOpenAI(c.cfg.Model, req)
	if c.noReasoning.Load() {
		body.ReasoningEffort = "none"
	}
	reply, err := c.exchange(ctx, req, body, &openAIAssembler{draft: draft{onText: onText}})
	if body.ReasoningEffort == "" && errors.Is(err, errNeedsNoReasoning) {
		c.noReasoning.Store(true)
		return c.Complete(ctx, req, onText)
	}
	return reply, err
}

type openAIRequest struct {
	Model         string `json:"model"`
	Stream        bool   `json:"stream"`
	StreamOptions struct {
		IncludeUsage bool `json:"include_usage"`
	} `json:"stream_options"`
	ReasoningEffort string          `json:"reasoning_effort,omitempty"`
	Tools           []openAITool    `json:"tools,omitempty"`
	Messages        []openAIMessage `json:"messages"`
}

type openAIMessage struct {
	Role       Role         `json:"role"`
	Content    string       `json:"content"`
	ToolCalls  []openAITool `json:"tool_calls,omitempty"`
	ToolCallID string       `json:"tool_call_id,omitempty"`
}

// openAITool is a tool's definition or a call of it, which share a shape.
type openAITool struct {
	ID       string         `json:"id,omitempty"`
	Type     string         `json:"type"`
	Function openAIFunction `json:"function"`
}

type openAIFunction struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	Parameters  json.RawMessage `json:"parameters,omitempty"`
	Arguments   string          `json:"arguments,omitempty"`
}

func encodeOpenAI(model string, req Request) openAIRequest {
	body := openAIRequest{Model: model, Stream: true, Messages: make([]openAIMessage, 0, len(req.Messages)+1)}
	body.StreamOptions.IncludeUsage = true
	for _, tool := range req.Tools {
		function := openAIFunction{Name: tool.Name, Description: tool.Description, Parameters: tool.Schema}
		body.Tools = append(body.Tools, openAITool{Type: "function", Function: function})
	}
	if req.System != "" {
		body.Messages = append(body.Messages, openAIMessage{Role: "system", Content: req.System})
	}
	for _, m := range req.Messages {
		wire := openAIMessage{Role: m.Role, Content: m.wireText(), ToolCallID: m.CallID}
		for _, call := range m.Calls {
			function := openAIFunction{Name: call.Name, Arguments: string(call.wireArguments())}
			wire.ToolCalls = append(wire.ToolCalls, openAITool{ID: call.ID, Type: "function", Function: function})
		}
		body.Messages = append(body.Messages, wire)
	}
	return body
}

type openAIChunk struct {
	Error   any
	Choices []struct {
		FinishReason string `json:"finish_reason"`
		Delta        struct {
			Content, Refusal string
			ToolCalls        []openAICallDelta `json:"tool_calls"`
		}
	}
	Usage *struct {
		Prompt     int64 `json:"prompt_tokens"`
		Completion int64 `json:"completion_tokens"`
		Details    struct {
			Cached int64 `json:"cached_tokens"`
		} `json:"prompt_tokens_details"`
	}
}

type openAICallDelta struct {
	Index    int
	ID       string
	Function struct {
		Name string
		// Arguments should be a string, but some servers send the object itself.
		Arguments json.RawMessage
	}
}

type openAIAssembler struct {
	draft
	finishReason string
}

func (a *openAIAssembler) add(data []byte) (bool, error) {
	if string(data) == "[DONE]" {
		return true, nil
	}
	var chunk openAIChunk
	if err := decodeEvent(data, &chunk); err != nil {
		return false, err
	}
	if chunk.Error != nil {
		return false, parseRejection(data)
	}
	if u := chunk.Usage; u != nil {
		a.usage = Usage{Input: u.Prompt - u.Details.Cached, Output: u.Completion, CacheRead: u.Details.Cached}
	}
	for _, choice := range chunk.Choices {
		a.addText(choice.Delta.Content + choice.Delta.Refusal)
		for _, delta := range choice.Delta.ToolCalls {
			a.addCall(delta)
		}
		a.finishReason = cmp.Or(choice.FinishReason, a.finishReason)
	}
	return false, nil
}

func (a *openAIAssembler) addCall(delta openAICallDelta) {
	var piece string
	if json.Unmarshal(delta.Function.Arguments, &piece) != nil {
		piece = string(delta.Function.Arguments)
	}
	call := a.callAt(delta.Index)
	if call == nil || delta.startsAnother(call, piece) {
		call = a.startCall(delta.Index, "", "")
	}
	call.id, call.name = cmp.Or(call.id, delta.ID), cmp.Or(call.name, delta.Function.Name)
	call.arguments = append(call.arguments, piece...)
}

// startsAnother copes with servers that give all calls one index, and with those that repeat the name.
func (d openAICallDelta) startsAnother(call *draftCall, piece string) bool {
	if d.Function.Name == "" || call.name == "" {
		return false
	}
	if d.Function.Name != call.name || (d.ID != "" && d.ID != call.id) {
		return true
	}
	return piece != "" && json.Valid(call.arguments)
}

func (a *openAIAssembler) finish() (*draft, error) {
	switch a.finishReason {
	case "", "error", "abort":
		return nil, errCut
	case "content_filter":
		return nil, errRefused
	}
	a.truncated = a.finishReason == "length"
	return &a.draft, nil
}
