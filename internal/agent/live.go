package agent

import (
	"strings"
	"unicode/utf8"

	"github.com/handoff/handoff/internal/agent/tool"
	"github.com/handoff/handoff/internal/event"
)

// liveText redacts and forwards streaming text. It holds back whatever follows the last break character, so that a
// secret split across two chunks is still redacted.
type liveText struct {
	redact  func(string) string
	show    func(string)
	breaks  string
	pending string
}

func (t *liveText) write(chunk string) {
	text := t.pending + chunk
	end := strings.LastIndexAny(text, t.breaks)
	if end >= 0 {
		_, size := utf8.DecodeRuneInString(text[end:])
		t.show(tool.Clean(t.redact(text[:end+size])))
		text = text[end+size:]
	}
	t.pending = text[:min(len(text), tool.MaxResultBytes)]
}

// finish forwards the text that was held back. Call it only once the stream is complete.
func (t *liveText) finish() {
	if t.pending != "" {
		t.show(tool.Clean(t.redact(t.pending)))
	}
}

// liveReply returns what shows the pieces of a reply to whoever is watching.
func (r *run) liveReply(id string) *liveText {
	return &liveText{redact: r.cfg.Redact, breaks: " \n，。", show: func(text string) {
		r.stream(event.MessageDelta{MessageID: id, DeltaContent: text})
	}}
}
