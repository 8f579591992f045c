package model

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"strings"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"
)

const (
	// anthropicVersion is the one that the types below describe, and that gateways also speak.
	anthropicVersion   = "2023-06-01"
	anthropicMaxTokens = 32_000
)

type anthropicClient struct{ endpoint }

func newAnthropic(cfg Config, base url.URL) Client {
	base.Path = strings.TrimSuffix(strings.TrimSuffix(base.Path, "/v1/messages"), "/v1") + "/"
	// Unlike NewClient, a literal takes no key, address or header from the environment.
	sdk := anthropic.Client{Options: []option.RequestOption{
		option.WithHTTPClient(httpClient),
		option.WithBaseURL(base.String()),
		option.WithMaxRetries(0),
		option.WithHeader("anthropic-version", anthropicVersion),
	}}
	if cfg.APIKey != "" {
		sdk.Options = append(sdk.Options, option.WithHeader("X-Api-Key", cfg.APIKey))
	}
	const path = "v1/messages"
	post := func(ctx context.Context, body []byte, res **http.Response) error {
		return sdk.Post(ctx, path, body, res)
	}
	return &anthropicClient{endpoint{cfg: cfg, url: base.String() + path, stall: stallTimeout, post: post}}
}

func (c *anthropicClient) Complete(ctx context.Context, req Request, onText func(string)) (Reply, error) {
	return c.exchange(ctx, req, encodeAnthropic(c.cfg.Model, req), &anthropicAssembler{draft: draft{onText: onText}})
}

type anthropicRequest struct {
	Model     string             `json:"model"`
	MaxTokens int                `json:"max_tokens"`
	Stream    bool               `json:"stream"`
	Tools     []anthropicTool    `json:"tools,omitempty"`
	System    []anthropicBlock   `json:"system,omitempty"`
	Messages  []anthropicMessage `json:"messages"`
}

type anthropicTool struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	InputSchema json.RawMessage `json:"input_schema"`
	Cache       json.RawMessage `json:"cache_control,omitempty"`
}

type anthropicMessage struct {
	Role    Role             `json:"role"`
	Content []anthropicBlock `json:"content"`
}

type anthropicBlock struct {
	Type      string          `json:"type"`
	Text      string          `json:"text,omitempty"`
	ID        string          `json:"id,omitempty"`
	Name      string          `json:"name,omitempty"`
	Input     json.RawMessage `json:"input,omitempty"`
	ToolUseID string          `json:"tool_use_id,omitempty"`
	Content   string          `json:"content,omitempty"`
	IsError   bool            `json:"is_error,omitempty"`
	Cache     json.RawMessage `json:"cache_control,omitempty"`
}

var cacheMark = json.RawMessage(`{"type":"ephemeral"}`)

// encodeAnthropic spends the four cache marks that a request may have on the tools, which all tasks share,
// the system prompt, the end of the previous request, and the end of this one.
func encodeAnthropic(model string, req Request) anthropicRequest {
	body := anthropicRequest{Model: model, MaxTokens: anthropicMaxTokens, Stream: true, Messages: anthropicMessages(req.Messages)}
	for _, tool := range req.Tools {
		body.Tools = append(body.Tools, anthropicTool{Name: tool.Name, Description: tool.Description, InputSchema: tool.Schema})
	}
	if len(body.Tools) > 0 {
		body.Tools[len(body.Tools)-1].Cache = cacheMark
	}
	if req.System != "" {
		body.System = []anthropicBlock{{Type: "text", Text: req.System, Cache: cacheMark}}
	}
	for _, i := range []int{len(body.Messages) - 3, len(body.Messages) - 1} {
		if i >= 0 {
			blocks := body.Messages[i].Content
			blocks[len(blocks)-1].Cache = cacheMark
		}
	}
	return body
}

// anthropicMessages makes the roles alternate: results and the user's text after them share a message.
func anthropicMessages(messages []Message) []anthropicMessage {
	wire := make([]anthropicMessage, 0, len(messages))
	add := func(role Role, block anthropicBlock) {
		if len(wire) == 0 || wire[len(wire)-1].Role != role {
			wire = append(wire, anthropicMessage{Role: role})
		}
		last := &wire[len(wire)-1]
		last.Content = append(last.Content, block)
	}
	for _, m := range messages {
		if text := m.wireText(); m.Role == RoleTool {
			add(RoleUser, anthropicBlock{Type: "tool_result", ToolUseID: m.CallID, Content: text, IsError: m.Failed})
		} else if text != "" {
			add(m.Role, anthropicBlock{Type: "text", Text: text})
		}
		for _, call := range m.Calls {
			add(m.Role, anthropicBlock{Type: "tool_use", ID: call.ID, Name: call.Name, Input: call.wireArguments()})
		}
	}
	return wire
}

type anthropicUsage struct {
	Input      int64 `json:"input_tokens"`
	Output     int64 `json:"output_tokens"`
	CacheRead  int64 `json:"cache_read_input_tokens"`
	CacheWrite int64 `json:"cache_creation_input_tokens"`
}

type anthropicEvent struct {
	Type    string
	Index   int
	Usage   *anthropicUsage
	Message struct{ Usage *anthropicUsage }
	Block   struct {
		Type, Text, ID, Name string
		Input                json.RawMessage
	} `json:"content_block"`
	Delta struct {
		Text        string
		PartialJSON string `json:"partial_json"`
		StopReason  string `json:"stop_reason"`
	}
}

type anthropicAssembler struct {
	draft
	stopReason anthropic.StopReason
	stopped    bool
}

func (a *anthropicAssembler) add(data []byte) (bool, error) {
	// Counts are cumulative, so each one that an event carries overwrites the one before.
	e := anthropicEvent{Usage: (*anthropicUsage)(&a.usage)}
	e.Message.Usage = e.Usage
	if err := decodeEvent(data, &e); err != nil {
		return false, err
	}
	switch e.Type {
	case "content_block_start":
		a.addText(e.Block.Text)
		if e.Block.Type == "tool_use" {
			call := a.startCall(e.Index, e.Block.ID, e.Block.Name)
			if string(e.Block.Input) != "{}" { // Some gateways send the input whole, with no deltas.
				call.arguments = e.Block.Input
			}
		}
	case "content_block_delta":
		a.addText(e.Delta.Text)
		if call := a.callAt(e.Index); call != nil {
			call.arguments = append(call.arguments, e.Delta.PartialJSON...)
		}
	case "message_delta":
		if e.Delta.StopReason != "" {
			a.stopReason = anthropic.StopReason(e.Delta.StopReason)
		}
	case "message_stop":
		a.stopped = true
	case "error":
		return false, parseRejection(data)
	}
	return a.stopped, nil
}

func (a *anthropicAssembler) finish() (*draft, error) {
	switch {
	case !a.stopped || a.stopReason == "":
		return nil, errCut
	case a.stopReason == anthropic.StopReasonRefusal:
		return nil, errRefused
	}
	a.truncated = a.stopReason == anthropic.StopReasonMaxTokens || a.stopReason == anthropic.StopReasonModelContextWindowExceeded
	return &a.draft, nil
}
