package delegate

import (
	"slices"

	"github.com/handoff/handoff/internal/attachment"
	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/refuse"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/untrusted"
)

// OnlyAttachments is the text of a message that was sent with none.
const OnlyAttachments = "See the attachments."

// Content is a prompt or a message as it is stored.
type Content struct {
	// Text is empty if the person wrote nothing.
	Text  string
	Files []attachment.File
}

// Attachments returns what the message says of its files.
func (c Content) Attachments() []event.Attachment { return attachment.Of(c.Files) }

// ContentFor checks and masks what a person sends to a task. field is the API's name for the text.
func ContentFor(
	t task.Task, field, text string, uploads []attachment.Upload, mask func(string) string,
) (content Content, err error) {
	if len(text) > attachment.MaxBytes {
		return content, refuse.Input(
			field,
			"The text is larger than %d MB, which is the limit.",
			attachment.MaxBytes>>20,
		)
	}
	content.Files, err = attachment.Accept(uploads, mask)
	if err != nil {
		return content, err
	}
	var whole []attachment.Upload
	content.Text, whole = AttachIfLong(Typed(text, mask))
	long, err := attachment.Accept(whole, mask)
	if err != nil {
		return content, err
	}
	content.Files = append(content.Files, long...)
	added := slices.DeleteFunc(content.Attachments(), func(a event.Attachment) bool {
		return slices.Contains(t.Attachments, a)
	})
	if len(added) > 0 && len(t.Attachments)+len(added) > task.MaxAttachments {
		return content, refuse.Input(attachment.Field, "This task has %d attachments, and the limit is %d.",
			len(t.Attachments), task.MaxAttachments)
	}
	return content, nil
}

var errEmptyPrompt = refuse.Input("prompt", "The prompt is empty. Say what the agent should do.")

// Typed returns what a person typed into Handoff, whole but for its secrets.
func Typed(text string, mask func(string) string) string {
	return untrusted.Masked(untrusted.Typed(mask(text)), mask)
}
