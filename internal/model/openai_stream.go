package model

import (
	"cmp"
	"encoding/json"
	"slices"
)

type openAIChunk struct {
	Error   any
	Choices []struct {
		FinishReason string `json:"finish_reason"`
		Delta        struct {
			Content, Refusal string
			// Some servers put something other than a string in these two fields. Such a value is ignored.
			Reasoning        any
			ReasoningContent any               `json:"reasoning_content"`
			Extra            *json.RawMessage  `json:"extra_content"`
			ToolCalls        []openAICallDelta `json:"tool_calls"`
		}
	}
	Usage *struct {
		Prompt     int64        `json:"prompt_tokens"`
		Completion int64        `json:"completion_tokens"`
		Details    cacheDetails `json:"prompt_tokens_details"`
	}
}

// cacheDetails says how many of the input tokens were read from or written to the cache. Both of OpenAI's APIs use it.
type cacheDetails struct {
	Read    int64 `json:"cached_tokens"`
	Written int64 `json:"cache_write_tokens"`
}

func (d cacheDetails) usage(input, output int64) Usage {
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
		a.usage = u.Details.usage(u.Prompt, u.Completion)
	}
	for _, choice := range chunk.Choices {
		a.addText(choice.Delta.Content + choice.Delta.Refusal)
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
	return false, nil
}

func (a *openAIAssembler) addCall(delta openAICallDelta) {
	piece := argumentText(delta.Function.Arguments)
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

// argumentText returns a call's arguments as text. They should arrive as a JSON string, but some servers send the
// object itself.
func argumentText(arguments json.RawMessage) (text string) {
	if json.Unmarshal(arguments, &text) != nil {
		return string(arguments)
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
	switch a.finishReason {
	case "", "error", "abort":
		return nil, errCut
	case "content_filter":
		return nil, errRefused
	}
	a.truncated = a.finishReason == "length"
	if a.reasoning != nil || a.reasoningContent != nil || a.extra != nil {
		thought := openAIThought{
			ReasoningContent: a.reasoningContent.value(),
			Reasoning:        a.reasoning.value(),
			Extra:            a.extra,
		}
		a.parts = slices.Insert(a.parts, 0, &part{Kind: thoughtPart, Data: toJSON(thought)})
		a.thoughts = []string{cmp.Or(string(a.reasoningContent), string(a.reasoning))}
	}
	return &a.draft, nil
}
