package model

import (
	"cmp"
	"encoding/json"
	"net/http"
	"net/url"
	"strings"
)

const (
	// needsNoEffort applies to models after GPT-5.5, which accept tools over chat completions only without reasoning.
	needsNoEffort quirk = "set reasoning_effort to 'none'"
	// DeepSeek requires reasoning, and Gemini a signature, on every call in the history, even one that another model
	// made.
	needsReasoning quirk = "must be passed back"
	needsSignature quirk = "missing a thought_signature"
)

// unsignedCall is Gemini's documented signature for a call that it did not make.
var unsignedCall = json.RawMessage(`{"google":{"thought_signature":"skip_thought_signature_validator"}}`)

func newOpenAI(cfg Config, base url.URL) Client {
	return &client{endpoint: openAIEndpoint(cfg, base, "chat/completions"), protocol: protocol{
		encode:         encodeOpenAI,
		assemble:       func(onText func(string)) assembler { return &openAIAssembler{draft: draft{onText: onText}} },
		staleReasoning: []string{"reasoning", "signature", "extra_content"},
		quirks:         []quirk{needsNoEffort, needsReasoning, needsSignature},
	}}
}

func openAIEndpoint(cfg Config, base url.URL, path string) endpoint {
	// Add /v1 only to a URL without a path, because gateways serve the API under paths of their own.
	base.Path = strings.TrimSuffix(cmp.Or(base.Path, "/v1"), "/"+path) + "/"
	header := http.Header{}
	if cfg.APIKey != "" {
		header.Set("Authorization", "Bearer "+cfg.APIKey)
	}
	return endpoint{cfg: cfg, url: base.String() + path, stall: stallTimeout, header: header}
}

type openAIRequest struct {
	Model         string `json:"model"`
	Stream        bool   `json:"stream"`
	StreamOptions struct {
		IncludeUsage bool `json:"include_usage"`
	} `json:"stream_options"`
	ReasoningEffort string          `json:"reasoning_effort,omitempty"`
	Tools           []openAITool    `json:"tools,omitempty"`
	ToolChoice      string          `json:"tool_choice,omitempty"`
	Messages        []openAIMessage `json:"messages"`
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
		Model:      c.model,
		Stream:     true,
		ToolChoice: c.openAIToolChoice(),
		Messages:   make([]openAIMessage, 0, len(c.history)+1),
	}
	body.StreamOptions.IncludeUsage = true
	if c.has(needsNoEffort) {
		body.ReasoningEffort = "none"
	}
	for _, tool := range c.Tools {
		body.Tools = append(body.Tools, openAITool{Type: "function", Function: functionOf(tool)})
	}
	if c.System != "" {
		body.Messages = append(body.Messages, openAIMessage{Role: "system", Content: c.System})
	}
	body.Messages = append(body.Messages, c.openAIHistory()...)
	return body
}

// openAIHistory converts the history. A tool's message cannot hold images, so they go in a user message that follows
// the turn's last result.
func (c conversation) openAIHistory() (wire []openAIMessage) {
	var images []openAIPart
	for i, m := range c.history {
		wire = append(wire, c.openAIMessage(m))
		if m.Role == RoleTool && len(m.Images) > 0 {
			images = append(images, openAIParts("Images in the result of call "+m.CallID+":", m.Images)...)
		}
		moreResults := i+1 < len(c.history) && c.history[i+1].Role == RoleTool
		if len(images) > 0 && !moreResults {
			wire = append(wire, openAIMessage{Role: RoleUser, Content: images})
			images = nil
		}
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
