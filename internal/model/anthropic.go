package model

import (
	"cmp"
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/model/catalogue"
)

const (
	// anthropicVersion is the API version that the types below describe. Gateways support it too.
	anthropicVersion = "2023-06-01"
	// anthropicMaxTokens is the output limit for an unknown model, since the API requires one.
	anthropicMaxTokens = 32_000
)

func newAnthropic(cfg Config, base url.URL) Client {
	base.Path = strings.TrimSuffix(strings.TrimSuffix(base.Path, "/v1/messages"), "/v1") + "/"
	header := http.Header{"Anthropic-Version": {anthropicVersion}}
	if cfg.APIKey != "" {
		header.Set("X-Api-Key", cfg.APIKey)
	}
	return &client{
		endpoint:    newEndpoint(cfg, base.String()+"v1/messages", header),
		outputLimit: cmp.Or(cfg.OutputLimit(), anthropicMaxTokens),
		protocol: protocol{
			encode:   encodeAnthropic,
			assemble: newAnthropicAssembler,
			// A thinking block's signature covers everything before the block, so compaction invalidates it.
			staleReasoning: []string{"thinking"},
			quirks:         []quirk{noAdaptiveThinking, noDeferredTools},
		},
	}
}

type anthropicRequest struct {
	Model      string             `json:"model"`
	MaxTokens  int                `json:"max_tokens"`
	Stream     bool               `json:"stream"`
	Thinking   json.RawMessage    `json:"thinking,omitempty"`
	Output     effortSetting      `json:"output_config,omitzero"`
	Tools      []anthropicTool    `json:"tools,omitempty"`
	ToolChoice json.RawMessage    `json:"tool_choice,omitempty"`
	System     []anthropicBlock   `json:"system,omitempty"`
	Messages   []anthropicMessage `json:"messages"`
}

type effortSetting struct {
	Effort string `json:"effort,omitempty"`
}

type anthropicTool struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	InputSchema json.RawMessage `json:"input_schema"`
	Deferred    bool            `json:"defer_loading,omitempty"`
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
	ToolName  string          `json:"tool_name,omitempty"`
	ToolUseID string          `json:"tool_use_id,omitempty"`
	Content   any             `json:"content,omitempty"`
	Source    *anthropicImage `json:"source,omitempty"`
	IsError   bool            `json:"is_error,omitempty"`
	Cache     json.RawMessage `json:"cache_control,omitempty"`
}

var (
	cacheMark     = json.RawMessage(`{"type":"ephemeral"}`)
	longCacheMark = json.RawMessage(`{"type":"ephemeral","ttl":"1h"}`)
)

// encodeAnthropic builds the body of a request. A request may have four cache marks. They go on the tools, which all
// tasks share, on the system prompt, on the end of the previous request, and on the end of this request.
func encodeAnthropic(c conversation) any {
	mark := cacheMark
	if c.LongCache {
		mark = longCacheMark
	}
	body := anthropicRequest{Model: c.cfg.Model, MaxTokens: c.outputLimit, Stream: true}
	body.Thinking, body.Output.Effort = c.anthropicThinking()
	// llama.cpp drops a result's images without an error.
	if c.cfg.SelfHosted() && !c.isClaude() {
		c.history = withImagesAfterResults(c.history)
	}
	references := c.toolReferences()
	body.Messages = anthropicMessages(c.history, references)
	lastCached := -1
	for i, tool := range c.Tools {
		deferred := references[tool.LoadedBy] != nil
		body.Tools = append(body.Tools,
			anthropicTool{Name: tool.Name, Description: tool.Description, InputSchema: tool.Schema, Deferred: deferred})
		if !deferred {
			lastCached = i
		}
	}
	if lastCached >= 0 {
		body.Tools[lastCached].Cache = mark
		if c.NoCalls {
			body.ToolChoice = json.RawMessage(`{"type":"none"}`)
		}
	}
	if c.System != "" {
		body.System = []anthropicBlock{{Type: "text", Text: c.System, Cache: mark}}
	}
	for _, i := range []int{len(body.Messages) - 3, len(body.Messages) - 1} {
		if i >= 0 {
			blocks := body.Messages[i].Content
			blocks[len(blocks)-1].Cache = mark
		}
	}
	return body
}

// anthropicThinking returns the request's thinking setting and its effort. The API knows no effort below "low".
func (c conversation) anthropicThinking() (thinking json.RawMessage, effort string) {
	effort = c.cfg.EffortToSend()
	if effort == "none" || effort == "minimal" {
		effort = "low"
	}
	if c.cfg.AdaptiveThinking() && c.cfg.Effort != "none" && !c.has(noAdaptiveThinking) {
		thinking = json.RawMessage(`{"type":"adaptive","display":"summarized"}`)
	}
	return thinking, effort
}

// toolReferences returns the blocks that add tools in the middle of the conversation, by the ID of the call that loaded
// them. Other servers of this API may ignore such blocks, so they get every tool at the start.
func (c conversation) toolReferences() map[string][]anthropicBlock {
	if c.cfg.seller() != catalogue.Anthropic || c.has(noDeferredTools) {
		return nil
	}
	references := map[string][]anthropicBlock{}
	for _, tool := range c.Tools {
		isResult := func(m Message) bool { return m.CallID == tool.LoadedBy }
		if tool.LoadedBy != "" && slices.ContainsFunc(c.Messages, isResult) {
			reference := anthropicBlock{Type: "tool_reference", ToolName: tool.Name}
			references[tool.LoadedBy] = append(references[tool.LoadedBy], reference)
		}
	}
	return references
}

// anthropicID replaces the characters that other providers allow in a call's ID, and Anthropic does not.
var anthropicID = strings.NewReplacer(".", "_", ":", "-").Replace

// anthropicMessages converts a conversation to messages whose roles alternate, as the API requires. Tool results and
// the user's text that follows them are joined into one user message.
func anthropicMessages(messages []sentMessage, references map[string][]anthropicBlock) []anthropicMessage {
	wire := make([]anthropicMessage, 0, len(messages))
	add := func(role Role, blocks ...anthropicBlock) {
		if len(wire) == 0 || wire[len(wire)-1].Role != role {
			wire = append(wire, anthropicMessage{Role: role})
		}
		last := &wire[len(wire)-1]
		last.Content = append(last.Content, blocks...)
	}
	// A result that adds tools may hold nothing else, so its text follows the turn's last result.
	var displaced []anthropicBlock
	for i, m := range messages {
		if m.Role == RoleTool {
			result := anthropicBlock{Type: "tool_result", ToolUseID: anthropicID(m.CallID), IsError: m.Failed}
			result.Content = anthropicResult(m.Message)
			if tools := references[m.CallID]; tools != nil {
				result.Content = tools
				text := "The result of call " + result.ToolUseID + ":\n" + m.wireText()
				displaced = append(displaced, anthropicBlock{Type: "text", Text: text})
			}
			add(RoleUser, result)
			if endsResults(messages, i) {
				add(RoleUser, displaced...)
				displaced = nil
			}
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
					ID:    anthropicID(p.call.ID),
					Name:  p.call.Name,
					Input: p.call.wireArguments(),
				}
			}
			add(m.Role, block)
		}
		add(m.Role, anthropicImages(m.Images)...)
	}
	return wire
}
