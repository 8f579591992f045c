package model

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/lazyregexp"
)

// draft is a reply that is still arriving.
type draft struct {
	onText func(string)
	text   strings.Builder
	calls  []*draftCall
	parts  []*part
	// thoughts holds the paragraphs of the reasoning that a person can read.
	thoughts  []string
	truncated bool
	usage     Usage
	// begun means that the provider has taken the request, and counted that it has given its final count of tokens.
	begun, counted bool
	streamedBytes  int
}

type draftCall struct {
	// index is the number by which the stream refers to the call.
	index     int
	id, name  string
	arguments []byte
	part      *part
}

func (d *draft) begin() { d.begun = true }

func (d *draft) failedWith(err error) Reply {
	_, rejected := errors.AsType[*rejection](err)
	// A gateway may open the stream before it finds that it must reject the request, which then costs nothing.
	if !d.begun || d.counted || rejected && d.streamedBytes == 0 {
		return Reply{Usage: d.usage}
	}
	return Reply{Usage: d.usage, Uncounted: true, StreamedBytes: d.streamedBytes}
}

func (d *draft) startPart(kind partKind) *part {
	p := &part{Kind: kind}
	d.parts = append(d.parts, p)
	return p
}

func (d *draft) addText(text string) {
	text = storableText(text)
	if text == "" {
		return
	}
	if len(d.parts) == 0 || d.parts[len(d.parts)-1].Kind != textPart {
		d.startPart(textPart)
	}
	d.parts[len(d.parts)-1].Bytes += len(text)
	d.text.WriteString(text)
	if d.onText != nil {
		d.onText(text)
	}
}

// storableText drops NULs, which PostgreSQL cannot store.
func storableText(text string) string { return strings.ReplaceAll(text, "\x00", "") }

func (d *draft) startCall(index int, id, name string) *draftCall {
	call := &draftCall{index: index, id: id, name: name, part: d.startPart(callPart)}
	d.calls = append(d.calls, call)
	return call
}

// callAt returns the latest call with the index, or nil.
func (d *draft) callAt(index int) *draftCall {
	for i := len(d.calls) - 1; i >= 0; i-- {
		if d.calls[i].index == index {
			return d.calls[i]
		}
	}
	return nil
}

var (
	usableID  = lazyregexp.New(`^[\w.:-]+$`)
	notInName = lazyregexp.New(`[^\w-]`)
)

// reply turns the draft into a Reply. It repairs each call's ID, name and arguments, because the call becomes part of
// the history, where an invalid one would make the provider reject every later request.
func (d *draft) reply(history []Message, r reasoning) Reply {
	reply := Reply{Text: d.text.String(), Truncated: d.truncated, Usage: d.usage, Reasoning: d.record(r)}
	reply.ReasoningText = strings.TrimSpace(storableText(strings.Join(d.thoughts, "\n\n")))
	taken := make(map[string]bool, len(history))
	for _, message := range history {
		taken[message.CallID] = true
	}
	for _, call := range d.calls {
		if taken[call.id] || !usableID.MatchString(call.id) {
			call.id = "call_" + rand.Text()
		}
		taken[call.id] = true
		name := fmt.Sprintf("%.64s", notInName.ReplaceAllString(cmp.Or(call.name, "unnamed"), "_"))
		reply.Calls = append(reply.Calls,
			ToolCall{ID: call.id, Name: name, Arguments: storableArguments(call.arguments)})
	}
	return reply
}

// record returns the value of Reply.Reasoning: r with the reply's parts added. It returns nil if the reply's text and
// calls are all that must be sent back.
func (d *draft) record(r reasoning) json.RawMessage {
	if slices.ContainsFunc(d.parts, func(p *part) bool { return p.Data != nil }) {
		for _, p := range d.parts {
			r.Parts = append(r.Parts, *p)
		}
	} else if !r.Restart {
		return nil
	}
	return toJSON(r)
}

// storableArguments returns a call's arguments as valid JSON: the object that the model sent, or else a JSON string of
// whatever it sent.
func storableArguments(sent []byte) json.RawMessage {
	sent = bytes.ToValidUTF8(bytes.TrimSpace(sent), []byte("\uFFFD"))
	if len(sent) == 0 || string(sent) == "null" {
		return json.RawMessage("{}")
	}
	if sent[0] == '{' && json.Valid(sent) {
		return sent
	}
	return toJSON(string(sent))
}

// HasObject reports whether the model sent a JSON object as arguments, as every tool requires.
func (c ToolCall) HasObject() bool { return bytes.HasPrefix(c.Arguments, []byte("{")) }

// wireArguments returns the arguments to send in a history. They are always an object, because providers reject
// anything else.
func (c ToolCall) wireArguments() json.RawMessage {
	if c.HasObject() {
		return c.Arguments
	}
	return json.RawMessage("{}")
}

// wireText returns the text to send in a history. Providers reject an empty message, so a message with neither text nor
// calls gets a placeholder.
func (m Message) wireText() string {
	switch {
	case strings.TrimSpace(m.Text) != "":
		return m.Text
	case len(m.Calls) > 0:
		return ""
	}
	return "(empty)"
}
