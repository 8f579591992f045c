package modeltest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/handoff/handoff/internal/model"
)

type anthropicFormat struct{}

func (anthropicFormat) key(header http.Header) string { return header.Get("X-Api-Key") }

type contentBlock struct {
	Type, Text, ID, Name string
	Content              content
	Source               imageSource
	Thinking             *string
	Signature            string
	Input                json.RawMessage
	ToolUseID            string `json:"tool_use_id"`
	IsError              bool   `json:"is_error"`
}

// contentBlocks decodes from a list of blocks, or from a string, which stands for one block of text.
type contentBlocks []contentBlock

func (c *contentBlocks) UnmarshalJSON(data []byte) error {
	if data[0] == '[' {
		return json.Unmarshal(data, (*[]contentBlock)(c))
	}
	*c = contentBlocks{{Type: "text"}}
	return json.Unmarshal(data, &(*c)[0].Text)
}

func (anthropicFormat) parse(header http.Header, body []byte) (Request, error) {
	var wire struct {
		Model      string
		Stream     bool
		MaxTokens  int                     `json:"max_tokens"`
		ToolChoice struct{ Type string }   `json:"tool_choice"`
		Output     struct{ Effort string } `json:"output_config"`
		System     []contentBlock
		Tools      []struct {
			Name, Description string
			Schema            json.RawMessage `json:"input_schema"`
		}
		Messages []struct {
			Role    model.Role
			Content contentBlocks
		}
	}
	switch err := json.Unmarshal(body, &wire); {
	case err != nil:
		return Request{}, err
	case header.Get("Anthropic-Version") == "" || wire.MaxTokens < 1:
		return Request{}, errors.New("the anthropic-version header and max_tokens are required")
	case strings.Count(string(body), `"cache_control":{`) > 4:
		return Request{}, errors.New("at most 4 blocks may have cache_control")
	case !wire.Stream:
		return Request{}, errNotStreamed
	}
	req := Request{Model: wire.Model, Effort: wire.Output.Effort, OutputLimit: wire.MaxTokens}
	req.NoCalls = wire.ToolChoice.Type == "none"
	for _, block := range wire.System {
		req.System += block.Text
	}
	for _, tool := range wire.Tools {
		req.Tools = append(req.Tools, model.Tool{Name: tool.Name, Description: tool.Description, Schema: tool.Schema})
	}
	for i, m := range wire.Messages {
		if err := addBlocks(&req, m.Role, m.Content); err != nil {
			return Request{}, fmt.Errorf("messages.%d: %w", i, err)
		}
	}
	return req, nil
}

// addBlocks adds the blocks of one API message to req. An assistant's blocks become one message, and each of a user's
// texts and results becomes a message of its own.
func addBlocks(req *Request, role model.Role, blocks []contentBlock) error {
	if len(blocks) == 0 {
		return errors.New("content must not be empty")
	}
	reply := model.Message{Role: role}
	for i, b := range blocks {
		switch {
		case b.Type == "thinking" && role == model.RoleAssistant:
			if b.Thinking == nil || i > 0 || len(blocks) == 1 {
				return errors.New("a `thinking` block must be whole, in its place, and not the last")
			}
			req.addThought(*b.Thinking, b.Signature)
		case b.Type == "text" && strings.TrimSpace(b.Text) == "":
			return errors.New("text blocks must contain more than whitespace")
		case b.Type == "text" && role == "system":
			req.System += b.Text
		case b.Type == "text" && role == model.RoleUser:
			req.add(model.Message{Role: role, Text: b.Text})
		case b.Type == "image" && role == model.RoleUser && i > 0:
			message := &req.Messages[len(req.Messages)-1]
			message.Images = append(message.Images, model.Image{MIME: b.Source.MIME, Data: b.Source.Data})
		case b.Type == "tool_result" && role == model.RoleUser:
			result := model.Message{
				Role:   model.RoleTool,
				Text:   b.Content.text(),
				Images: b.Content.images(),
				CallID: b.ToolUseID,
				Failed: b.IsError,
			}
			req.add(result)
		case b.Type == "text" && role == model.RoleAssistant:
			reply.Text += b.Text
		case b.Type == "tool_use" && role == model.RoleAssistant:
			reply.Calls = append(reply.Calls, model.ToolCall{ID: b.ID, Name: b.Name, Arguments: b.Input})
		default:
			return fmt.Errorf("a %s message cannot hold a %s block", role, b.Type)
		}
	}
	if role == model.RoleAssistant {
		req.add(reply)
	}
	return nil
}

func (f anthropicFormat) events(req Request, res Response) []string {
	var events []string
	emit := func(kind string, data Args) {
		data["type"] = kind
		events = append(events, "event: "+kind+"\ndata: "+encode(data))
	}
	index := 0
	block := func(start Args, deltaType, field, content string, closing ...Args) {
		emit("content_block_start", Args{"index": index, "content_block": start})
		for _, piece := range pieces(content) {
			emit("content_block_delta", Args{"index": index, "delta": Args{"type": deltaType, field: piece}})
		}
		for _, delta := range closing {
			emit("content_block_delta", Args{"index": index, "delta": delta})
		}
		emit("content_block_stop", Args{"index": index})
		index++
	}

	u := usage(req, res)
	stopReason := "end_turn"
	emit("message_start", Args{"message": Args{
		"id":          fmt.Sprint("msg_", req.Step),
		"type":        "message",
		"role":        "assistant",
		"model":       req.Model,
		"content":     []any{},
		"stop_reason": nil,
		"usage": Args{
			"input_tokens":                u.Input,
			"cache_read_input_tokens":     u.CacheRead,
			"cache_creation_input_tokens": 0,
			"output_tokens":               1,
		},
	}})
	emit("ping", Args{})
	if res.Reasoning != "" {
		block(Args{"type": "thinking", "thinking": "", "signature": ""}, "thinking_delta", "thinking", res.Reasoning,
			Args{"type": "signature_delta", "signature": f.sign(last(req.digests), res.Reasoning)})
	}
	if res.Text != "" {
		block(Args{"type": "text", "text": ""}, "text_delta", "text", res.Text)
	}
	for _, call := range res.Calls {
		block(Args{"type": "tool_use", "id": call.ID, "name": call.Name, "input": Args{}}, "input_json_delta",
			"partial_json", string(call.Arguments))
		stopReason = "tool_use"
	}
	if res.Truncated {
		stopReason = "max_tokens"
	}
	if res.Refused {
		stopReason = "refusal"
	}
	emit("message_delta",
		Args{"delta": Args{"stop_reason": stopReason, "stop_sequence": nil}, "usage": Args{"output_tokens": u.Output}})
	emit("message_stop", Args{})
	return events
}

var anthropicErrorTypes = map[int]string{
	400: "invalid_request_error", 401: "authentication_error", 402: "billing_error", 403: "permission_error",
	404: "not_found_error", 413: "request_too_large", 429: "rate_limit_error", 529: "overloaded_error",
}

func (anthropicFormat) errorBody(status int, message string) any {
	return Args{
		"type":  "error",
		"error": Args{"type": cmp.Or(anthropicErrorTypes[status], "api_error"), "message": message},
	}
}

// sign makes a thinking block's signature depend on the conversation before it, as the newer models do.
func (anthropicFormat) sign(digest, reasoning string) string { return hash(digest, reasoning) }

func (anthropicFormat) wording() wording {
	return wording{
		contextFull:      "prompt is too long: 200001 tokens > 200000 maximum",
		badReasoning:     "Invalid `signature` in `thinking` block. The block is bound to a different conversation.",
		missingReasoning: "Expected `thinking` or `redacted_thinking`, but found `tool_use`.",
	}
}
