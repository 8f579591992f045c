package model

import (
	"encoding/json"
	"slices"
	"strings"
	"unicode/utf8"
)

// reasoning is the content of Reply.Reasoning: what it takes to send a reply back as it came.
type reasoning struct {
	Provider string `json:"provider"`
	Model    string `json:"model"`
	// Restart means that the provider rejected the reasoning before this reply, which is never sent again.
	Restart bool   `json:"restart,omitempty"`
	Parts   []part `json:"parts,omitempty"`
}

type partKind string

const (
	thoughtPart partKind = "thought"
	textPart    partKind = "text"
	callPart    partKind = "call"
)

// part is one block of a reply. The text and the calls themselves stay in the Message.
type part struct {
	Kind partKind `json:"kind"`
	// Bytes is a text part's share of the message's text.
	Bytes int `json:"bytes,omitempty"`
	// Data is the provider's own: a whole thought, or what it attached to a text or a call.
	Data json.RawMessage `json:"data,omitempty"`
}

// recalled is a message with the parts that its reasoning lists, if that is to be sent.
type recalled struct {
	Message
	parts []part
}

// recall reads the reasoning that this model wrote since its last restart, and reports whether there is any.
func recall(cfg Config, messages []Message, restart bool) (all []recalled, found bool) {
	all = make([]recalled, len(messages))
	for i, m := range slices.Backward(messages) {
		all[i].Message = m
		var r reasoning
		if restart || len(m.Reasoning) == 0 || json.Unmarshal(m.Reasoning, &r) != nil {
			continue
		}
		if r.Provider == cfg.Provider && r.Model == cfg.Model {
			all[i].parts = r.Parts
			restart = r.Restart
			found = found || len(r.Parts) > 0
		}
	}
	return all, found
}

// piece is a part with its text or call.
type piece struct {
	part
	text string
	call ToolCall
}

// pieces lays a message out in the order that the model wrote it. The message decides what is said,
// because its text may have been masked, or its calls dropped, since the parts were recorded.
func (m recalled) pieces() []piece {
	var pieces []piece
	text := m.wireText()
	calls := m.Calls
	addText := func(p part, end int) {
		for end < len(text) && !utf8.RuneStart(text[end]) {
			end++
		}
		if strings.TrimSpace(text[:end]) != "" {
			pieces = append(pieces, piece{part: p, text: text[:end]})
		}
		text = text[end:]
	}
	for i, p := range m.parts {
		switch {
		case p.Kind == thoughtPart:
			pieces = append(pieces, piece{part: p})
		case p.Kind == callPart && len(calls) > 0:
			pieces = append(pieces, piece{part: p, call: calls[0]})
			calls = calls[1:]
		case p.Kind == textPart && slices.ContainsFunc(m.parts[i+1:], func(later part) bool { return later.Kind == textPart }):
			addText(p, max(0, min(p.Bytes, len(text))))
		case p.Kind == textPart:
			addText(p, len(text))
		}
	}
	addText(part{Kind: textPart}, len(text))
	for _, call := range calls {
		pieces = append(pieces, piece{part: part{Kind: callPart}, call: call})
	}
	// Providers reject a thought that leads to nothing.
	for len(pieces) > 0 && pieces[len(pieces)-1].Kind == thoughtPart {
		pieces = pieces[:len(pieces)-1]
	}
	return pieces
}

// decode fills into from the part's data. Data that was damaged is left for the provider to reject.
func (p part) decode(into any) {
	if p.Data != nil {
		_ = json.Unmarshal(p.Data, into)
	}
}

// raw encodes a value made of strings and of JSON that was just decoded, which cannot fail.
func raw(value any) json.RawMessage {
	data, _ := json.Marshal(value)
	return data
}
