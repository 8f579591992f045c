package model

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
)

type openAIChunk struct {
	Error   any
	Choices []struct {
		FinishReason string `json:"finish_reason"`
		Delta        struct {
			Content openAIContent
			Refusal string
			// Some servers put something other than a string in these two fields. Such a value is ignored.
			Reasoning        any
			ReasoningContent any               `json:"reasoning_content"`
			Details          []object          `json:"reasoning_details"`
			Extra            *json.RawMessage  `json:"extra_content"`
			ToolCalls        []openAICallDelta `json:"tool_calls"`
		}
	}
	Usage *struct {
		Prompt     int64        `json:"prompt_tokens"`
		Completion int64        `json:"completion_tokens"`
		Total      int64        `json:"total_tokens"`
		Details    cacheDetails `json:"prompt_tokens_details"`
		// Written is where LiteLLM counts what Claude wrote to the cache.
		Written int64 `json:"cache_creation_input_tokens"`
	}
}

// openAIContent is the content of a delta. It decodes from a string, or from the list of parts that Mistral's reasoning
// models send.
type openAIContent struct{ text, thinking string }

func (c *openAIContent) UnmarshalJSON(data []byte) error {
	if data[0] != '[' {
		return json.Unmarshal(data, &c.text)
	}
	var parts []struct {
		Text     string
		Thinking openAIContent
	}
	err := json.Unmarshal(data, &parts)
	for _, part := range parts {
		c.text += part.Text
		c.thinking += part.Thinking.text
	}
	return err
}

// cacheDetails says how many of the input tokens were read from or written to the cache. Both of OpenAI's APIs use it.
type cacheDetails struct {
	Read    int64 `json:"cached_tokens"`
	Written int64 `json:"cache_write_tokens"`
}

func (d cacheDetails) usage(input, output int64) Usage {
	if input < d.Read+d.Written { // Some gateways leave Claude's cached tokens out of the input, as Anthropic does.
		input += d.Read + d.Written
	}
	return Usage{Input: input - d.Read - d.Written, Output: output, CacheRead: d.Read, CacheWrite: d.Written}
}

type openAICallDelta struct {
	Index    int
	ID       string
	Extra    *json.RawMessage `json:"extra_content"`
	Function struct {
		Name      string
		Arguments json.RawMessage
	}
}

type openAIAssembler struct {
	draft
	finishReason                string
	reasoning, reasoningContent streamedField
	extra                       json.RawMessage
	details                     []object
	// thinking is reasoning that came as content. It is shown, but not sent back.
	thinking []byte
}

func newOpenAIAssembler(_ conversation, onText func(string)) assembler {
	return &openAIAssembler{draft: draft{onText: onText}}
}

// streamedField gathers a string field's deltas. It stays nil unless the server sends the field.
type streamedField []byte

func (f *streamedField) add(delta any) {
	if text, ok := delta.(string); ok {
		*f = append(*f, text...)
		if *f == nil {
			*f = streamedField{}
		}
	}
}

func (f streamedField) value() *string {
	if f == nil {
		return nil
	}
	return new(string(f))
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
		u.Details.Written = cmp.Or(u.Details.Written, u.Written)
		a.usage = u.Details.usage(u.Prompt, u.Completion)
		// Gemini counts its thinking only in the total.
		a.usage.Output = max(u.Completion, u.Total-a.usage.Prompt())
	}
	for _, choice := range chunk.Choices {
		a.addText(choice.Delta.Content.text + choice.Delta.Refusal)
		a.thinking = append(a.thinking, choice.Delta.Content.thinking...)
		for _, detail := range choice.Delta.Details {
			a.addDetail(detail)
		}
		a.reasoning.add(choice.Delta.Reasoning)
		a.reasoningContent.add(choice.Delta.ReasoningContent)
		if choice.Delta.Extra != nil {
			a.extra = *choice.Delta.Extra
		}
		for _, delta := range choice.Delta.ToolCalls {
			a.addCall(delta)
		}
		a.finishReason = cmp.Or(choice.FinishReason, a.finishReason)
	}
	a.counted = a.finishReason != "" && a.usage != Usage{}
	a.streamedBytes = a.text.Len() + max(len(a.reasoning), len(a.reasoningContent), len(a.thinking))
	for _, call := range a.calls {
		a.streamedBytes += len(call.arguments)
	}
	return false, nil
}

// addDetail adds a piece of OpenRouter's reasoning_details. The pieces of one text must be joined again, because its
// signature covers the whole.
func (a *openAIAssembler) addDetail(piece object) {
	var open object
	if len(a.details) > 0 {
		open = a.details[len(a.details)-1]
	}
	kind, _ := piece["type"].(string)
	index, _ := piece["index"].(float64)
	openIndex, _ := open["index"].(float64)
	if open["type"] != kind || openIndex != index || kind == "reasoning.encrypted" {
		a.details = append(a.details, piece)
		return
	}
	for field, value := range piece {
		text, _ := value.(string)
		earlier, _ := open[field].(string)
		if field == "text" || field == "summary" {
			open[field] = earlier + text
		} else if text != "" {
			open[field] = text
		}
	}
}

func (a *openAIAssembler) addCall(delta openAICallDelta) {
	piece := stringOrJSON(delta.Function.Arguments)
	call := a.callAt(delta.Index)
	if call == nil || delta.startsAnother(call, piece) {
		call = a.startCall(delta.Index, "", "")
	}
	call.id = cmp.Or(call.id, delta.ID)
	call.name = cmp.Or(call.name, delta.Function.Name)
	call.arguments = append(call.arguments, piece...)
	if delta.Extra != nil {
		call.part.Data = *delta.Extra
	}
}

// stringOrJSON returns the text of a JSON string, and any other value as it is. A call's arguments should arrive as a
// string, but some servers send the object itself.
func stringOrJSON(value json.RawMessage) (text string) {
	if json.Unmarshal(value, &text) != nil {
		return string(value)
	}
	return text
}

// startsAnother reports whether the delta begins a new call, although it has the same index as call. Some servers give
// all calls the same index, and others repeat the name in every delta of one call.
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
	switch strings.ToLower(a.finishReason) {
	case "stop", "tool_calls", "function_call", "eos", "eos_token", "end_turn", "stop_sequence", "tool_use":
	case "length", "model_length", "max_tokens":
		a.truncated = true
	case "content_filter", "refusal", "safety", "prohibited_content":
		return nil, refusal("")
	default:
		return nil, unfinished(a.finishReason)
	}
	if a.reasoning != nil || a.reasoningContent != nil || a.extra != nil || a.details != nil {
		thought := openAIThought{
			ReasoningContent: a.reasoningContent.value(),
			Reasoning:        a.reasoning.value(),
			Extra:            a.extra,
			Details:          a.details,
		}
		a.parts = slices.Insert(a.parts, 0, &part{Kind: thoughtPart, Data: toJSON(thought)})
	}
	a.thoughts = []string{cmp.Or(string(a.reasoningContent), string(a.reasoning), string(a.thinking))}
	return &a.draft, nil
}
