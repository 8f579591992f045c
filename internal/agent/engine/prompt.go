package engine

import (
	"strings"

	"github.com/handoff/handoff/internal/model"
	"github.com/handoff/handoff/internal/untrusted"
)

// maxRecalledReply bounds each earlier reply that an engine is reminded of.
const maxRecalledReply = 2000

// contentBlock is a text or an image, as the Agent Client Protocol writes them.
type contentBlock struct {
	Type string `json:"type"`
	Text string `json:"text,omitempty"`
	MIME string `json:"mimeType,omitempty"`
	Data []byte `json:"data,omitempty"`
}

func textBlock(text string) contentBlock { return contentBlock{Type: "text", Text: text} }

// promptOf turns the messages that an engine has not seen into a prompt. Replies are among them if its transcript lacks
// those turns.
func promptOf(unread []model.Message, seesImages bool) (blocks []contentBlock) {
	for _, message := range unread {
		switch {
		case message.Role == model.RoleAssistant:
			message.Text = "Earlier you replied:\n" + untrusted.Fence(untrusted.Clip(message.Text, maxRecalledReply))
		case len(message.Images) > 0 && !seesImages:
			message.Text += "\n\n[This message has images, which you cannot be shown.]"
			message.Images = nil
		}
		if strings.HasPrefix(message.Text, "/") { // An engine would take it for one of its own commands.
			message.Text = "Message: " + message.Text
		}
		blocks = append(blocks, textBlock(message.Text+"\n\n"))
		for _, image := range message.Images {
			blocks = append(blocks, contentBlock{Type: "image", MIME: image.MIME, Data: image.Data})
		}
	}
	if len(blocks) == 0 {
		return []contentBlock{textBlock("You were interrupted. Look at the files, and carry on with the task.")}
	}
	return blocks
}
