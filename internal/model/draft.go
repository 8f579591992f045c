package model

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
)

// draft is a reply that is still arriving.
type draft struct {
	onText    func(string)
	text      strings.Builder
	calls     []*draftCall
	truncated bool
	usage     Usage
}

type draftCall struct {
	// index is how the stream refers to the call.
	index     int
	id, name  string
	arguments []byte
}

func (d *draft) addText(text string) {
	text = strings.ReplaceAll(text, "\x00", "") // PostgreSQL cannot store it.
	d.text.WriteString(text)
	if text != "" && d.onText != nil {
		d.onText(text)
	}
}

func (d *draft) startCall(index int, id, name string) *draftCall {
	call := &draftCall{index: index, id: id, name: name}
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
	usableID  = regexp.MustCompile(`^[\w.:-]+$`)
	notInName = regexp.MustCompile(`[^\w-]`)
)

// reply repairs the calls, since one that a provider would reject in a history spoils every later request.
func (d *draft) reply(history []Message) Reply {
	reply := Reply{Text: d.text.String(), Truncated: d.truncated, Usage: d.usage}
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
		reply.Calls = append(reply.Calls, ToolCall{ID: call.id, Name: name, Arguments: storableArguments(call.arguments)})
	}
	return reply
}

func storableArguments(sent []byte) json.RawMessage {
	sent = bytes.ToValidUTF8(bytes.TrimSpace(sent), []byte("\uFFFD"))
	if len(sent) == 0 || string(sent) == "null" {
		return json.RawMessage("{}")
	}
	if sent[0] == '{' && json.Valid(sent) {
		return sent
	}
	quoted, _ := json.Marshal(string(sent)) // A string always encodes.
	return quoted
}

// HasObject reports whether the model sent a JSON object as arguments, as every tool requires.
func (c ToolCall) HasObject() bool { return bytes.HasPrefix(c.Arguments, []byte("{")) }

// wireArguments is always an object: providers reject a history with anything else.
func (c ToolCall) wireArguments() json.RawMessage {
	if c.HasObject() {
		return c.Arguments
	}
	return json.RawMessage("{}")
}

// wireText is blank only beside calls: providers reject a history with an empty message.
func (m Message) wireText() string {
	switch {
	case strings.TrimSpace(m.Text) != "":
		return m.Text
	case len(m.Calls) > 0:
		return ""
	}
	return "(empty)"
}
