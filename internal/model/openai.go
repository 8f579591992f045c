package model

import (
	"cmp"
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// unsignedCall is Gemini's documented signature for a call that it did not make.
var unsignedCall = json.RawMessage(`{"google":{"thought_signature":"skip_thought_signature_validator"}}`)

func newOpenAI(cfg Config, base url.URL) Client {
	responsesCfg := cfg
	responsesCfg.Provider = OpenAIResponses
	responsesBase := base
	responsesBase.Path = strings.TrimSuffix(base.Path, "/chat/completions")
	return &client{
		endpoint:    openAIEndpoint(cfg, base, "chat/completions"),
		responses:   newResponses(responsesCfg, responsesBase),
		outputLimit: cfg.OutputLimit(),
		protocol: protocol{
			encode:         encodeOpenAI,
			assemble:       newOpenAIAssembler,
			staleReasoning: []string{"reasoning", "signature", "extra_content"},
			quirks: []quirk{
				needsResponses, needsReasoning, needsSignature, needsReplyToResults, needsNewLimitName,
				needsPlainSchemas, noCacheMarks,
			},
		},
	}
}

func openAIEndpoint(cfg Config, base url.URL, path string) endpoint {
	// Add /v1 only to a URL without a path, because gateways serve the API under paths of their own.
	base.Path = strings.TrimSuffix(cmp.Or(base.Path, "/v1"), "/"+path) + "/"
	header := http.Header{}
	if cfg.APIKey != "" {
		header.Set("Authorization", "Bearer "+cfg.APIKey)
	}
	return newEndpoint(cfg, base.String()+path, header)
}

type openAIRequest struct {
	Model         string `json:"model"`
	Stream        bool   `json:"stream"`
	StreamOptions struct {
		IncludeUsage bool `json:"include_usage"`
	} `json:"stream_options"`
	MaxTokens           int             `json:"max_tokens,omitempty"`
	MaxCompletionTokens int             `json:"max_completion_tokens,omitempty"`
	ReasoningEffort     string          `json:"reasoning_effort,omitempty"`
	Tools               []openAITool    `json:"tools,omitempty"`
	ToolChoice          string          `json:"tool_choice,omitempty"`
	Messages            []openAIMessage `json:"messages"`
}

type openAIMessage struct {
	Role       Role         `json:"role"`
	Content    any          `json:"content"`
	ToolCalls  []openAITool `json:"tool_calls,omitempty"`
	ToolCallID string       `json:"tool_call_id,omitempty"`
	openAIThought
}

// openAIThought holds the reasoning fields that compatible servers add to a message. A server gets back exactly the
// fields that it sent, even empty ones.
type openAIThought struct {
	ReasoningContent *string         `json:"reasoning_content,omitempty"`
	Reasoning        *string         `json:"reasoning,omitempty"`
	Details          []object        `json:"reasoning_details,omitempty"`
	Extra            json.RawMessage `json:"extra_content,omitempty"`
}

// openAITool is either a tool's definition or a call of a tool. The API uses the same shape for both.
type openAITool struct {
	ID       string          `json:"id,omitempty"`
	Type     string          `json:"type"`
	Function openAIFunction  `json:"function"`
	Extra    json.RawMessage `json:"extra_content,omitempty"`
}

type openAIFunction struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	Parameters  json.RawMessage `json:"parameters,omitempty"`
	Arguments   string          `json:"arguments,omitempty"`
}

func functionOf(tool Tool) openAIFunction {
	return openAIFunction{Name: tool.Name, Description: tool.Description, Parameters: tool.Schema}
}

// openAIToolChoice returns the value of tool_choice. It is empty if there are no tools, because the API then refuses
// the field.
func (c conversation) openAIToolChoice() string {
	if c.NoCalls && len(c.Tools) > 0 {
		return "none"
	}
	return ""
}

func encodeOpenAI(c conversation) any {
	body := openAIRequest{
		Model:           c.cfg.Model,
		ReasoningEffort: c.cfg.EffortToSend(),
		Stream:          true,
		ToolChoice:      c.openAIToolChoice(),
		Messages:        make([]openAIMessage, 0, len(c.history)+1),
	}
	body.StreamOptions.IncludeUsage = true
	if c.has(needsNewLimitName) {
		body.MaxCompletionTokens = c.outputLimit
	} else {
		body.MaxTokens = c.outputLimit
	}
	for _, tool := range c.Tools {
		if c.has(needsPlainSchemas) {
			tool.Schema = plainSchema(tool.Schema)
		}
		body.Tools = append(body.Tools, openAITool{Type: "function", Function: functionOf(tool)})
	}
	if c.System != "" {
		body.Messages = append(body.Messages, openAIMessage{Role: "system", Content: c.System})
	}
	body.Messages = append(body.Messages, c.openAIHistory()...)
	if c.marksClaude() {
		markForCache(body.Messages)
	}
	return body
}

// markForCache puts cache marks on the system prompt, on the end of the previous request and on the end of this one.
// Gateways pass a mark on only from a part of a message.
func markForCache(messages []openAIMessage) {
	marks := 0
	for i, m := range slices.Backward(messages) {
		endsRequest := i+1 == len(messages) || messages[i+1].Role == RoleAssistant
		if m.Role != "system" && (m.Role == RoleAssistant || !endsRequest || marks == 2) {
			continue
		}
		parts, _ := m.Content.([]openAIPart)
		if text, ok := m.Content.(string); ok {
			parts = openAIParts(text, nil)
		}
		parts[len(parts)-1].Cache = cacheMark
		messages[i].Content = parts
		marks++
	}
}

func (c conversation) openAIHistory() []openAIMessage {
	wire := make([]openAIMessage, 0, len(c.history))
	for i, m := range withImagesAfterResults(c.history) {
		if c.has(needsReplyToResults) && m.Role == RoleUser && i > 0 && wire[len(wire)-1].Role == RoleTool {
			wire = append(wire, openAIMessage{Role: RoleAssistant, Content: "I have the results."})
		}
		wire = append(wire, c.openAIMessage(m))
	}
	return wire
}

func (c conversation) openAIMessage(m sentMessage) openAIMessage {
	wire := openAIMessage{Role: m.Role, Content: m.wireText(), ToolCallID: m.CallID}
	if m.Role == RoleUser && len(m.Images) > 0 {
		wire.Content = openAIParts(m.wireText(), m.Images)
	}
	if m.Role != RoleAssistant {
		return wire
	}
	for _, p := range m.pieces() {
		switch p.Kind {
		case thoughtPart:
			p.decode(&wire.openAIThought)
		case callPart:
			function := openAIFunction{Name: p.call.Name, Arguments: string(p.call.wireArguments())}
			wire.ToolCalls = append(wire.ToolCalls,
				openAITool{ID: p.call.ID, Type: "function", Function: function, Extra: p.Data})
		}
	}
	if c.has(needsReasoning) && wire.ReasoningContent == nil {
		wire.ReasoningContent = new("")
	}
	if c.has(needsSignature) && len(wire.ToolCalls) > 0 && wire.ToolCalls[0].Extra == nil {
		wire.ToolCalls[0].Extra = unsignedCall
	}
	return wire
}

// MaxTools returns how many tools a request may have, or zero for any number.
func (cfg Config) MaxTools() int {
	if cfg.WireFormat() == OpenAI {
		return 128
	}
	return 0
}
