package model

import (
	"encoding/json"
	"slices"
	"strings"
)

type anthropicUsage struct {
	Input      int64 `json:"input_tokens"`
	Output     int64 `json:"output_tokens"`
	CacheRead  int64 `json:"cache_read_input_tokens"`
	CacheWrite int64 `json:"cache_creation_input_tokens"`
	Written    struct {
		ForAnHour int64 `json:"ephemeral_1h_input_tokens"`
	} `json:"cache_creation"`
}

type anthropicEvent struct {
	Type    string
	Index   int
	Usage   *anthropicUsage
	Message struct{ Usage *anthropicUsage }
	Block   struct {
		Type, Text, ID, Name      string
		Thinking, Signature, Data string
		Input                     json.RawMessage
	} `json:"content_block"`
	Delta struct {
		Text, Thinking, Signature string
		PartialJSON               string                                 `json:"partial_json"`
		StopReason                string                                 `json:"stop_reason"`
		StopDetails               struct{ Category, Explanation string } `json:"stop_details"`
	}
}

// draftThought is a thinking or a redacted_thinking block that is still arriving.
type draftThought struct {
	part                *part
	kind, data          string
	thinking, signature []byte
}

type anthropicAssembler struct {
	draft
	// thinking is the open thinking block, if any. One is enough, because blocks never overlap.
	thinking   *draftThought
	blocks     []*draftThought
	stopReason string
	stopDetail string
	stopped    bool
	counts     anthropicUsage
}

func newAnthropicAssembler(_ conversation, onText func(string)) assembler {
	return &anthropicAssembler{draft: draft{onText: onText}}
}

func (a *anthropicAssembler) add(data []byte) (bool, error) {
	// Token counts are cumulative, so decode them straight over the earlier counts.
	e := anthropicEvent{Usage: &a.counts}
	e.Message.Usage = e.Usage
	if err := decodeEvent(data, &e); err != nil {
		return false, err
	}
	u := a.counts
	a.usage = Usage{u.Input, u.Output, u.CacheRead, u.CacheWrite, u.Written.ForAnHour}
	switch e.Type {
	case "content_block_start":
		a.startBlock(e)
	case "content_block_delta":
		a.streamedBytes += len(e.Delta.Text) + len(e.Delta.Thinking) + len(e.Delta.PartialJSON)
		if t := a.thinking; t != nil {
			t.thinking = append(t.thinking, e.Delta.Thinking...)
			t.signature = append(t.signature, e.Delta.Signature...)
		}
		a.addText(e.Delta.Text)
		if call := a.callAt(e.Index); call != nil {
			call.arguments = append(call.arguments, e.Delta.PartialJSON...)
		}
	case "message_delta":
		if e.Delta.StopReason != "" {
			a.stopReason = e.Delta.StopReason
			a.counted = true
			a.stopDetail = strings.Trim(e.Delta.StopDetails.Category+": "+e.Delta.StopDetails.Explanation, ": ")
		}
	case "message_stop":
		a.stopped = true
	case "error":
		return false, parseRejection(data)
	}
	return a.stopped, nil
}

func (a *anthropicAssembler) startBlock(e anthropicEvent) {
	a.thinking = nil
	switch b := e.Block; b.Type {
	case "text":
		a.startPart(textPart)
		a.addText(b.Text)
	case "thinking", "redacted_thinking":
		a.thinking = &draftThought{a.startPart(thoughtPart), b.Type, b.Data, []byte(b.Thinking), []byte(b.Signature)}
		a.blocks = append(a.blocks, a.thinking)
	case "tool_use":
		call := a.startCall(e.Index, b.ID, b.Name)
		if string(b.Input) != "{}" { // Some gateways send the input whole, with no deltas.
			call.arguments = b.Input
		}
	}
}

// keepThought stores a finished thinking block in its part, so that it can be sent back.
func (a *anthropicAssembler) keepThought(t *draftThought) {
	block := anthropicBlock{Type: t.kind, anthropicThought: anthropicThought{Data: t.data}}
	if t.kind == "thinking" {
		block.Thinking = new(string(t.thinking))
		block.Signature = new(string(t.signature))
		a.thoughts = append(a.thoughts, *block.Thinking)
	}
	t.part.Data = toJSON(block)
	// The token limit cut the block off before its signature, so the API would reject it.
	if a.truncated && len(t.signature) == 0 && t.data == "" {
		a.parts = slices.DeleteFunc(a.parts, func(p *part) bool { return p == t.part })
	}
}

func (a *anthropicAssembler) finish() (*draft, error) {
	if !a.stopped {
		return nil, errCut
	}
	switch a.stopReason {
	case "end_turn", "tool_use", "stop_sequence":
	case "max_tokens", "model_context_window_exceeded":
		a.truncated = true
	case "refusal":
		return nil, refusal(a.stopDetail)
	default:
		return nil, unfinished(a.stopReason)
	}
	for _, t := range a.blocks {
		a.keepThought(t)
	}
	return &a.draft, nil
}
