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
	itemMarks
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

// responsesAssembler builds the reply from finished items. Deltas only feed those who watch.
type responsesAssembler struct {
	draft
	onDelta  func(string)
	items    []outputItem
	end      responseEnd
	reasoned bool
}

func (a *responsesAssembler) add(data []byte) (bool, error) {
	if string(data) == "[DONE]" {
		return true, nil
	}
	var e responsesEvent
	if err := decodeEvent(data, &e); err != nil {
		return false, err
	}
	switch e.Type {
	case "response.output_text.delta", "response.refusal.delta":
		if text, _ := e.Delta.(string); text != "" && a.onDelta != nil {
			a.onDelta(storableText(text))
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
	a.truncated = a.end.Incomplete.Reason == "max_output_tokens"
	switch {
	case a.end.Incomplete.Reason == "content_filter":
		return nil, errRefused
	case a.end.Status != "completed" && !a.truncated:
		return nil, errCut
	case len(a.end.Output) > len(a.items): // Some gateways list the items only at the end.
		a.items = a.end.Output
	}
	for _, item := range a.items {
		if item.Status == "incomplete" && !a.truncated {
			return nil, errCut
		}
		a.addItem(item)
	}
	a.usage = a.end.Usage.Details.usage(a.end.Usage.Input, a.end.Usage.Output)
	return &a.draft, nil
}

func (a *responsesAssembler) addItem(item outputItem) {
	switch item.Type {
	case "reasoning":
		for _, paragraph := range append(item.Summary, item.Content...) {
			a.thoughts = append(a.thoughts, paragraph.Text)
		}
		if item.Encrypted != "" || len(item.Content) > 0 { // An ID alone names something that was not stored.
			a.reasoned = true
			summary := append([]outputText{}, item.Summary...) // It may be empty, but not null.
			a.startPart(thoughtPart).Data = raw(
				reasoningItem{item.Type, item.ID, summary, item.Content, item.Encrypted},
			)
		}
	case "message":
		a.startPart(textPart).Data = a.marksOf(item)
		for _, content := range item.Content {
			a.addText(content.Text + content.Refusal)
		}
	case "function_call":
		call := a.startCall(len(a.calls), item.CallID, item.Name)
		call.arguments = []byte(argumentText(item.Arguments))
		call.part.Data = a.marksOf(item)
	}
}

// marksOf keeps an ID only where it ties an item to the reasoning before it.
func (a *responsesAssembler) marksOf(item outputItem) json.RawMessage {
	if !a.reasoned {
		item.ID = ""
	}
	if item.itemMarks == (itemMarks{}) {
		return nil
	}
	return raw(item.itemMarks)
}
