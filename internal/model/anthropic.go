package model

import (
	"encoding/json"
	"net/http"
	"net/url"
	"strings"
)

const (
	// anthropicVersion is the API version that the types below describe. Gateways support it too.
	anthropicVersion   = "2023-06-01"
	anthropicMaxTokens = 32_000
)

func newAnthropic(cfg Config, base url.URL) Client {
	base.Path = strings.TrimSuffix(strings.TrimSuffix(base.Path, "/v1/messages"), "/v1") + "/"
	header := http.Header{"Anthropic-Version": {anthropicVersion}}
	if cfg.APIKey != "" {
		header.Set("X-Api-Key", cfg.APIKey)
	}
	return &client{
		endpoint: endpoint{cfg: cfg, url: base.String() + "v1/messages", stall: stallTimeout, header: header},
		protocol: protocol{
			encode:   encodeAnthropic,
			assemble: func(onText func(string)) assembler { return &anthropicAssembler{draft: draft{onText: onText}} },
			// A thinking block's signature covers everything before the block, so compaction invalidates it.
			staleReasoning: []string{"thinking"},
		},
	}
}

type anthropicRequest struct {
	Model      string             `json:"model"`
	MaxTokens  int                `json:"max_tokens"`
	Stream     bool               `json:"stream"`
	Tools      []anthropicTool    `json:"tools,omitempty"`
	ToolChoice json.RawMessage    `json:"tool_choice,omitempty"`
	System     []anthropicBlock   `json:"system,omitempty"`
	Messages   []anthropicMessage `json:"messages"`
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

// anthropicThought holds the fields of a thinking or a redacted_thinking block. Thinking is a pointer because the API
// requires the field even when it is empty.
type anthropicThought struct {
	Thinking  *string `json:"thinking,omitempty"`
	Signature *string `json:"signature,omitempty"`
	Data      string  `json:"data,omitempty"`
}

type anthropicBlock struct {
	Type string `json:"type"`
	anthropicThought
	Text      string          `json:"text,omitempty"`
	ID        string          `json:"id,omitempty"`
	Name      string          `json:"name,omitempty"`
	Input     json.RawMessage `json:"input,omitempty"`
	ToolUseID string          `json:"tool_use_id,omitempty"`
	Content   any             `json:"content,omitempty"`
	Source    *anthropicImage `json:"source,omitempty"`
	IsError   bool            `json:"is_error,omitempty"`
	Cache     json.RawMessage `json:"cache_control,omitempty"`
}

var cacheMark = json.RawMessage(`{"type":"ephemeral"}`)

// encodeAnthropic builds the body of a request. A request may have four cache marks. They go on the tools, which all
// tasks share, on the system prompt, on the end of the previous request, and on the end of this request.
func encodeAnthropic(c conversation) any {
	body := anthropicRequest{
		Model:     c.model,
		MaxTokens: anthropicMaxTokens,
		Stream:    true,
		Messages:  anthropicMessages(c.history),
	}
	for _, tool := range c.Tools {
		body.Tools = append(body.Tools,
			anthropicTool{Name: tool.Name, Description: tool.Description, InputSchema: tool.Schema})
	}
	if len(body.Tools) > 0 {
		body.Tools[len(body.Tools)-1].Cache = cacheMark
		if c.NoCalls {
			body.ToolChoice = json.RawMessage(`{"type":"none"}`)
		}
	}
	if c.System != "" {
		body.System = []anthropicBlock{{Type: "text", Text: c.System, Cache: cacheMark}}
	}
	for _, i := range []int{len(body.Messages) - 3, len(body.Messages) - 1} {
		if i >= 0 {
			blocks := body.Messages[i].Content
			blocks[len(blocks)-1].Cache = cacheMark
		}
	}
	return body
}

// anthropicMessages converts a conversation to messages whose roles alternate, as the API requires. Tool results and
// the user's text that follows them are joined into one user message.
func anthropicMessages(messages []sentMessage) []anthropicMessage {
	wire := make([]anthropicMessage, 0, len(messages))
	add := func(role Role, block anthropicBlock) {
		if len(wire) == 0 || wire[len(wire)-1].Role != role {
			wire = append(wire, anthropicMessage{Role: role})
		}
		last := &wire[len(wire)-1]
		last.Content = append(last.Content, block)
	}
	for _, m := range messages {
		if m.Role == RoleTool {
			result := anthropicResult(m.Message)
			add(RoleUser, anthropicBlock{Type: "tool_result", ToolUseID: m.CallID, Content: result, IsError: m.Failed})
			continue
		}
		for _, p := range m.pieces() {
			var block anthropicBlock
			switch p.Kind {
			case thoughtPart:
				p.decode(&block)
			case textPart:
				block = anthropicBlock{Type: "text", Text: p.text}
			case callPart:
				block = anthropicBlock{
					Type:  "tool_use",
					ID:    p.call.ID,
					Name:  p.call.Name,
					Input: p.call.wireArguments(),
				}
			}
			add(m.Role, block)
		}
		for _, image := range anthropicImages(m.Images) {
			add(m.Role, image)
		}
	}
	return wire
}
