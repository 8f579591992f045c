package model

import "encoding/json"

type responsesEvent struct {
	Type string
	// Delta is a string in the events that matter here, and an object in some others.
	Delta    any
	Item     outputItem
	Response responseEnd
}

type responseEnd struct {
	Status     string
	Error      json.RawMessage
	Incomplete struct{ Reason string } `json:"incomplete_details"`
	Output     []outputItem
	Usage      struct {
		Input   int64        `json:"input_tokens"`
		Output  int64        `json:"output_tokens"`
		Details cacheDetails `json:"input_tokens_details"`
	}
}

type outputItem struct {
	itemIdentity
	Type, Status, Name string
	CallID             string `json:"call_id"`
	Arguments          json.RawMessage
	Summary, Content   []outputText
	Encrypted          string `json:"encrypted_content"`
}

type outputText struct {
	Type    string `json:"type"`
	Text    string `json:"text"`
	Refusal string `json:"refusal,omitempty"`
}

type reasoningItem struct {
	Type      string       `json:"type"`
	ID        string       `json:"id"`
	Summary   []outputText `json:"summary"`
	Content   []outputText `json:"content,omitempty"`
	Encrypted string       `json:"encrypted_content,omitempty"`
}

// responsesAssembler builds the reply from finished items. Deltas are only passed to onDelta, for live display.
type responsesAssembler struct {
	draft
	onDelta  func(string)
	items    []outputItem
	end      responseEnd
	reasoned bool
	// outputLimit and window are zero if they are unknown.
	outputLimit, window int64
}

func newResponsesAssembler(sent conversation, onText func(string)) assembler {
	return &responsesAssembler{onDelta: onText, outputLimit: int64(sent.outputLimit), window: int64(sent.window)}
}

// ranOutOfTokens reports whether a limit ended the reply. llama.cpp calls such a reply completed, so the counts decide
// too.
func (a *responsesAssembler) ranOutOfTokens() bool {
	return a.end.Incomplete.Reason == "max_output_tokens" ||
		a.outputLimit > 0 && a.usage.Output >= a.outputLimit ||
		a.window > 0 && a.usage.Prompt()+a.usage.Output >= a.window
}

func (a *responsesAssembler) add(data []byte) (bool, error) {
	if string(data) == "[DONE]" {
		return true, nil
	}
	var e responsesEvent
	if err := decodeEvent(data, &e); err != nil {
		return false, err
	}
	delta, _ := e.Delta.(string)
	a.streamedBytes += len(delta)
	switch e.Type {
	case "response.output_text.delta", "response.refusal.delta":
		if delta != "" && a.onDelta != nil {
			a.onDelta(storableText(delta))
		}
	case "response.output_item.done":
		a.items = append(a.items, e.Item)
	case "response.completed", "response.incomplete":
		a.end = e.Response
		if a.end.Status == "" {
			a.end.Status = e.Type[len("response."):]
		}
		return true, nil
	case "response.failed":
		return false, parseRejection(e.Response.Error)
	case "error":
		return false, parseRejection(data)
	}
	return false, nil
}

func (a *responsesAssembler) finish() (*draft, error) {
	a.usage = a.end.Usage.Details.usage(a.end.Usage.Input, a.end.Usage.Output)
	a.counted = a.usage != Usage{}
	a.truncated = a.ranOutOfTokens()
	switch {
	case a.end.Incomplete.Reason == "content_filter":
		return nil, refusal("")
	case a.end.Status != "completed" && !a.truncated:
		return nil, unfinished(a.end.Incomplete.Reason)
	case len(a.end.Output) > len(a.items): // Some gateways list the items only at the end.
		a.items = a.end.Output
	}
	for _, item := range a.items {
		if item.Status == "incomplete" && !a.truncated {
			return nil, errCut
		}
		a.addItem(item)
	}
	return &a.draft, nil
}

func (a *responsesAssembler) addItem(item outputItem) {
	switch item.Type {
	case "reasoning":
		for _, paragraph := range append(item.Summary, item.Content...) {
			a.thoughts = append(a.thoughts, paragraph.Text)
		}
		// An item with only an ID cannot be sent back, because the provider stored nothing under that ID.
		if item.Encrypted != "" || len(item.Content) > 0 {
			a.reasoned = true
			summary := append([]outputText{}, item.Summary...) // The API accepts an empty summary, but not null.
			thought := reasoningItem{item.Type, item.ID, summary, item.Content, item.Encrypted}
			a.startPart(thoughtPart).Data = toJSON(thought)
		}
	case "message":
		a.startPart(textPart).Data = a.identityOf(item)
		for _, content := range item.Content {
			a.addText(content.Text + content.Refusal)
		}
	case "function_call":
		call := a.startCall(len(a.calls), item.CallID, item.Name)
		call.arguments = []byte(stringOrJSON(item.Arguments))
		call.part.Data = a.identityOf(item)
	}
}

// identityOf returns the fields to send back with an item. It keeps the ID only if reasoning came before the item,
// because the ID is what links the two.
func (a *responsesAssembler) identityOf(item outputItem) json.RawMessage {
	if !a.reasoned {
		item.ID = ""
	}
	if item.itemIdentity == (itemIdentity{}) {
		return nil
	}
	return toJSON(item.itemIdentity)
}
