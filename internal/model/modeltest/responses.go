package modeltest

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"strings"

	"github.com/handoff/handoff/internal/model"
)

// responsesFormat is OpenAI's responses API. It shares its keys, errors and signatures with chat completions.
type responsesFormat struct{ openAIFormat }

func (responsesFormat) wording() wording {
	return wording{
		contextFull: "Your input exceeds the context window of this model. Please adjust your input and " +
			"try again.",
		badReasoning:     "The encrypted content could not be verified.",
		missingReasoning: "Item of type 'function_call' was provided without its required 'reasoning' item.",
	}
}

type inputItem struct {
	Type, Name, Arguments string
	Role                  model.Role
	Content, Output       content
	Summary               *content
	CallID                string `json:"call_id"`
	Encrypted             string `json:"encrypted_content"`
}

func (responsesFormat) parse(_ http.Header, body []byte) (Request, error) {
	var wire struct {
		Model, Instructions string
		Stream              bool
		Reasoning           struct{ Effort string }
		MaxTokens           int `json:"max_output_tokens"`
		Store               *bool
		ToolChoice          string `json:"tool_choice"`
		Input               []inputItem
		Tools               []struct {
			Type, Name, Description string
			Schema                  json.RawMessage `json:"parameters"`
		}
	}
	switch err := json.Unmarshal(body, &wire); {
	case err != nil:
		return Request{}, err
	case !wire.Stream:
		return Request{}, errNotStreamed
	case wire.Store == nil || *wire.Store:
		return Request{}, errors.New("the scripted model stores nothing, so store must be false")
	}
	req := Request{
		Model:       wire.Model,
		Effort:      wire.Reasoning.Effort,
		OutputLimit: wire.MaxTokens,
		Request:     model.Request{System: wire.Instructions, NoCalls: wire.ToolChoice == "none"},
	}
	for _, tool := range wire.Tools {
		if tool.Type == "function" {
			req.Tools = append(
				req.Tools,
				model.Tool{Name: tool.Name, Description: tool.Description, Schema: tool.Schema},
			)
		}
	}
	return req, addItems(&req, wire.Input)
}

// addItems adds input items to req. Consecutive items of the assistant become one message.
func addItems(req *Request, items []inputItem) error {
	reply := model.Message{Role: model.RoleAssistant}
	for i, item := range items {
		switch {
		case item.Type == "reasoning" && (item.Summary == nil || !byAssistant(items, i+1)):
			return fmt.Errorf(
				"input[%d] of type 'reasoning' was provided without its summary or its required following item", i,
			)
		case item.Type == "reasoning":
			req.addThought(item.Summary.text(), item.Encrypted)
		case item.Type == "function_call":
			reply.Calls = append(reply.Calls,
				model.ToolCall{ID: item.CallID, Name: item.Name, Arguments: json.RawMessage(item.Arguments)})
		case item.Type == "function_call_output":
			result := model.Message{Role: model.RoleTool, Text: item.Output.text(), CallID: item.CallID}
			result.Images = item.Output.images()
			req.add(result)
		case item.Role == "developer":
			req.System += item.Content.text()
		case item.Role == model.RoleAssistant:
			reply.Text += item.Content.text()
		default:
			req.add(model.Message{Role: item.Role, Text: item.Content.text(), Images: item.Content.images()})
		}
		if byAssistant(items, i) && !byAssistant(items, i+1) {
			req.add(reply)
			reply = model.Message{Role: model.RoleAssistant}
		}
	}
	return nil
}

func byAssistant(items []inputItem, i int) bool {
	return i < len(items) &&
		(items[i].Role == model.RoleAssistant || items[i].Type == "reasoning" || items[i].Type == "function_call")
}

// responseStream writes the events of one response.
type responseStream struct {
	step   int
	events []string
	output []Args
}

func (s *responseStream) emit(kind string, data Args) {
	data["type"] = "response." + kind
	data["sequence_number"] = len(s.events)
	s.events = append(s.events, "event: response."+kind+"\ndata: "+encode(data))
}

// item streams one output item: the item as it starts, then content in delta events of the given kind, then the item
// with the fields of completed added.
func (s *responseStream) item(item Args, kind, content string, completed Args) {
	index := len(s.output)
	id := fmt.Sprintf("%s_%d_%d", item["id"], s.step, index)
	item["id"] = id
	item["status"] = "in_progress"
	s.emit("output_item.added", Args{"output_index": index, "item": item})
	for _, piece := range pieces(content) {
		s.emit(kind+".delta", Args{
			"output_index":  index,
			"item_id":       id,
			"content_index": 0,
			"summary_index": 0,
			"delta":         piece,
			"logprobs":      []any{},
		})
	}
	field := "text"
	if strings.HasSuffix(kind, "arguments") {
		field = "arguments"
	}
	s.emit(kind+".done", Args{
		"output_index":  index,
		"item_id":       id,
		"content_index": 0,
		"summary_index": 0,
		field:           content,
		"logprobs":      []any{},
	})
	item["status"] = "completed"
	maps.Copy(item, completed)
	s.emit("output_item.done", Args{"output_index": index, "item": item})
	s.output = append(s.output, item)
}

func (f responsesFormat) events(req Request, res Response) []string {
	s := responseStream{step: req.Step, output: []Args{}}
	response := Args{
		"id":         fmt.Sprint("resp_", req.Step),
		"object":     "response",
		"created_at": 1,
		"model":      req.Model,
		"status":     "in_progress",
		"output":     s.output,
	}
	s.emit("created", Args{"response": response})
	if res.Reasoning != "" {
		s.item(Args{"type": "reasoning", "id": "rs", "summary": []any{}}, "reasoning_summary_text", res.Reasoning, Args{
			"summary":           []Args{{"type": "summary_text", "text": res.Reasoning}},
			"encrypted_content": f.sign("", res.Reasoning),
		})
	}
	if res.Text != "" {
		s.item(Args{"type": "message", "id": "msg", "role": "assistant", "content": []any{}}, "output_text", res.Text,
			Args{"content": []Args{{"type": "output_text", "text": res.Text, "annotations": []any{}}}})
	}
	for _, call := range res.Calls {
		item := Args{"type": "function_call", "id": "fc", "call_id": call.ID, "name": call.Name, "arguments": ""}
		if namespace, name, ok := strings.Cut(call.Name, "."); ok {
			item["namespace"] = namespace
			item["name"] = name
		}
		s.item(item, "function_call_arguments", string(call.Arguments), Args{"arguments": string(call.Arguments)})
	}
	u := usage(req, res)
	status := "completed"
	if res.Truncated {
		status = "incomplete"
		response["incomplete_details"] = Args{"reason": "max_output_tokens"}
	}
	if res.Refused {
		status = "incomplete"
		response["incomplete_details"] = Args{"reason": "content_filter"}
	}
	response["status"] = status
	response["output"] = s.output
	response["usage"] = Args{
		"input_tokens":         u.Input + u.CacheRead,
		"output_tokens":        u.Output,
		"total_tokens":         u.Input + u.CacheRead + u.Output,
		"input_tokens_details": Args{"cached_tokens": u.CacheRead},
	}
	s.emit(status, Args{"response": response})
	return s.events
}
