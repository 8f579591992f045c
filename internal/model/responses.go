package model

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/url"
)

func newResponses(cfg Config, base url.URL) Client {
	return &client{
		endpoint: openAIEndpoint(cfg, base, "responses"),
		// Without a limit, this API allows as much as the model can write.
		outputLimit: cfg.MaxOutputTokens,
		protocol: protocol{
			encode:   encodeResponses,
			assemble: newResponsesAssembler,
			staleReasoning: []string{
				"encrypted_content",
				"encrypted content",
				"'reasoning'",
				"items are not persisted",
			},
			quirks: []quirk{noSummaries, noEncryption, noCacheMarks, noImagesInResults},
		},
	}
}

type responsesRequest struct {
	Model  string `json:"model"`
	Stream bool   `json:"stream"`
	// Store is always false. Handoff sends the whole conversation each time, so the provider need not keep it.
	Store        bool             `json:"store"`
	Include      []string         `json:"include,omitempty"`
	Reasoning    reasoningSetting `json:"reasoning,omitzero"`
	MaxTokens    int              `json:"max_output_tokens,omitempty"`
	Cache        json.RawMessage  `json:"cache_control,omitempty"`
	CacheKey     string           `json:"prompt_cache_key"`
	Instructions string           `json:"instructions,omitempty"`
	Tools        []responsesTool  `json:"tools,omitempty"`
	ToolChoice   string           `json:"tool_choice,omitempty"`
	Input        []any            `json:"input"`
}

type reasoningSetting struct {
	Effort  string `json:"effort,omitempty"`
	Summary string `json:"summary,omitempty"`
}

type responsesTool struct {
	Type string `json:"type"`
	openAIFunction
	// Strict is always sent as false. It defaults to true, which would make every argument required.
	Strict bool `json:"strict"`
}

// itemIdentity holds the fields that a message or a call must still have when it is sent back.
type itemIdentity struct {
	ID    string `json:"id,omitempty"`
	Phase string `json:"phase,omitempty"`
}

type responsesItem struct {
	Type string `json:"type"`
	itemIdentity
	Status    string `json:"status,omitempty"`
	Role      Role   `json:"role,omitempty"`
	Content   any    `json:"content,omitempty"`
	CallID    string `json:"call_id,omitempty"`
	Name      string `json:"name,omitempty"`
	Arguments string `json:"arguments,omitempty"`
	Output    any    `json:"output,omitempty"`
}

func encodeResponses(c conversation) any {
	body := responsesRequest{
		Model:        c.cfg.Model,
		Reasoning:    reasoningSetting{Effort: c.cfg.EffortToSend()},
		MaxTokens:    c.outputLimit,
		Stream:       true,
		CacheKey:     c.cacheKey(),
		Instructions: c.System,
		ToolChoice:   c.openAIToolChoice(),
	}
	if !c.has(noEncryption) {
		body.Include = []string{"reasoning.encrypted_content"}
	}
	if !c.has(noSummaries) {
		body.Reasoning.Summary = "auto"
	}
	if c.marksClaude() {
		body.Cache = cacheMark
	}
	for _, tool := range c.Tools {
		body.Tools = append(body.Tools, responsesTool{Type: "function", openAIFunction: functionOf(tool)})
	}
	if c.has(noImagesInResults) {
		c.history = withImagesAfterResults(c.history)
	}
	for _, m := range c.history {
		switch m.Role {
		case RoleTool:
			result := responsesItem{Type: "function_call_output", CallID: m.CallID, Output: responsesContent(m.Message)}
			body.Input = append(body.Input, result)
		case RoleUser:
			message := responsesItem{Type: "message", Role: RoleUser, Content: responsesContent(m.Message)}
			body.Input = append(body.Input, message)
		case RoleAssistant:
			for _, p := range m.pieces() {
				body.Input = append(body.Input, responsesInput(p))
			}
		}
	}
	return body
}

func responsesInput(p piece) any {
	if p.Kind == thoughtPart {
		return p.Data
	}
	item := responsesItem{Type: "message", Role: RoleAssistant, Content: p.text}
	if p.Kind == callPart {
		item = responsesItem{
			Type:      "function_call",
			CallID:    p.call.ID,
			Name:      p.call.Name,
			Arguments: string(p.call.wireArguments()),
		}
	}
	p.decode(&item.itemIdentity)
	if p.Kind == textPart && item.ID != "" { // A message with an ID must use the long form.
		item.Status = "completed"
		item.Content = []map[string]any{{"type": "output_text", "text": p.text, "annotations": []any{}}}
	}
	return item
}

// cacheKey returns the key by which OpenAI routes a conversation's requests to the machine that has cached its prefix.
func (c conversation) cacheKey() string {
	opening := c.System
	if len(c.Messages) > 0 {
		opening += c.Messages[0].Text
	}
	return fmt.Sprintf("%.16x", sha256.Sum256([]byte(opening)))
}
