package model

import (
	"encoding/base64"
	"encoding/json"
)

// withImagesAfterResults moves the images of tool results to user messages that follow the turn's last result, for
// servers that take none in a result.
func withImagesAfterResults(history []sentMessage) []sentMessage {
	moved := make([]sentMessage, 0, len(history))
	var waiting []sentMessage
	for i, m := range history {
		if m.Role == RoleTool && len(m.Images) > 0 {
			label := "Images in the result of call " + m.CallID + ":"
			waiting = append(waiting, sentMessage{Message: Message{Role: RoleUser, Text: label, Images: m.Images}})
			m.Images = nil
		}
		moved = append(moved, m)
		if endsResults(history, i) {
			moved = append(moved, waiting...)
			waiting = nil
		}
	}
	return moved
}

// dataURL returns the image as OpenAI's formats take it.
func (i Image) dataURL() string {
	return "data:" + i.MIME + ";base64," + base64.StdEncoding.EncodeToString(i.Data)
}

type anthropicImage struct {
	Type string `json:"type"`
	MIME string `json:"media_type"`
	Data []byte `json:"data"`
}

func anthropicImages(images []Image) (blocks []anthropicBlock) {
	for _, image := range images {
		source := anthropicImage{Type: "base64", MIME: image.MIME, Data: image.Data}
		blocks = append(blocks, anthropicBlock{Type: "image", Source: &source})
	}
	return blocks
}

// anthropicResult returns the content of a tool result: its text alone, or blocks if it has images.
func anthropicResult(m Message) any {
	if len(m.Images) == 0 {
		return m.wireText()
	}
	return append([]anthropicBlock{{Type: "text", Text: m.wireText()}}, anthropicImages(m.Images)...)
}

// openAIPart is one part of a message's content in chat completions.
type openAIPart struct {
	Type  string          `json:"type"`
	Text  string          `json:"text,omitempty"`
	Image openAIImage     `json:"image_url,omitzero"`
	Cache json.RawMessage `json:"cache_control,omitempty"`
}

type openAIImage struct {
	URL string `json:"url"`
}

func openAIParts(text string, images []Image) []openAIPart {
	parts := []openAIPart{{Type: "text", Text: text}}
	for _, image := range images {
		parts = append(parts, openAIPart{Type: "image_url", Image: openAIImage{URL: image.dataURL()}})
	}
	return parts
}

// responsesPart is one part of a user's message or of a tool's result in the responses API.
type responsesPart struct {
	Type   string `json:"type"`
	Text   string `json:"text,omitempty"`
	URL    string `json:"image_url,omitempty"`
	Detail string `json:"detail,omitempty"`
}

// responsesContent returns a user's message or a tool's result: its text alone, or parts if it has images.
func responsesContent(m Message) any {
	if len(m.Images) == 0 {
		return m.wireText()
	}
	parts := []responsesPart{{Type: "input_text", Text: m.wireText()}}
	for _, image := range m.Images {
		parts = append(parts, responsesPart{Type: "input_image", URL: image.dataURL(), Detail: "auto"})
	}
	return parts
}
