package model

import (
	"encoding/json"
	"slices"
	"strings"
	"unicode/utf8"
)

// reasoning is the content of Reply.Reasoning. It holds what is needed to send a reply back exactly as the model wrote
// it.
type reasoning struct {
	Provider string `json:"provider"`
	Model    string `json:"model"`
	// Restart means that the provider rejected the reasoning of earlier messages. That reasoning is never sent again.
	Restart bool   `json:"restart,omitempty"`
	Parts   []part `json:"parts,omitempty"`
}

type partKind string

const (
	thoughtPart partKind = "thought"
	textPart    partKind = "text"
	callPart    partKind = "call"
)

// part is one block of a reply. Its text or call is not repeated here, but stays in the Message.
type part struct {
	Kind partKind `json:"kind"`
	// Bytes is how many bytes of the message's text belong to this part, if it is a text part.
	Bytes int `json:"bytes,omitempty"`
	// Data is JSON in the provider's format: a whole thought, or the fields that it attached to a text or a call.
	Data json.RawMessage `json:"data,omitempty"`
}

// sentMessage is a message of the history, with the parts of its reasoning that are to be sent back.
type sentMessage struct {
	Message
	parts []part
}

// endsResults reports whether history[i] is the last of a turn's tool results.
func endsResults(history []sentMessage, i int) bool {
	return history[i].Role == RoleTool && (i+1 == len(history) || history[i+1].Role != RoleTool)
}

// withReasoning decodes the reasoning that the configured model wrote since its last restart, and reports whether there
// is any. If restart is true, all reasoning is left out.
func withReasoning(cfg Config, messages []Message, restart bool) (all []sentMessage, found bool) {
	all = make([]sentMessage, len(messages))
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

// piece is a part joined with its text or call.
type piece struct {
	part
	text string
	call ToolCall
}

// pieces returns a message's thoughts, texts and calls in the order that the model wrote them. The parts give only the
// order. The content comes from the message, because its text may have been masked, or its calls dropped, since the
// parts were recorded.
func (m sentMessage) pieces() []piece {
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
	isText := func(p part) bool { return p.Kind == textPart }
	for i, p := range m.parts {
		switch {
		case p.Kind == thoughtPart:
			pieces = append(pieces, piece{part: p})
		case p.Kind == callPart && len(calls) > 0:
			pieces = append(pieces, piece{part: p, call: calls[0]})
			calls = calls[1:]
		case isText(p) && slices.ContainsFunc(m.parts[i+1:], isText):
			addText(p, max(0, min(p.Bytes, len(text))))
		case isText(p):
			addText(p, len(text))
		}
	}
	addText(part{Kind: textPart}, len(text))
	for _, call := range calls {
		pieces = append(pieces, piece{part: part{Kind: callPart}, call: call})
	}
	// Providers reject a thought that no text or call follows.
	for len(pieces) > 0 && pieces[len(pieces)-1].Kind == thoughtPart {
		pieces = pieces[:len(pieces)-1]
	}
	return pieces
}

// decode fills into from the part's data. It ignores damaged data, and leaves the provider to reject the request.
func (p part) decode(into any) {
	if p.Data != nil {
		_ = json.Unmarshal(p.Data, into)
	}
}

// toJSON encodes a value that consists of strings and of valid JSON, and so cannot fail to encode.
func toJSON(value any) json.RawMessage {
	data, _ := json.Marshal(value)
	return data
}
