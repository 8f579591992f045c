package agent

import (
	"strings"
	"unicode/utf8"

	"github.com/handoff/handoff/internal/agent/tool"
)

// liveText passes on streaming text up to its last break, so that no secret slips through in two
// pieces.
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

// finish passes on what followed the last break, once the text is known to be whole.
func (t *liveText) finish() {
	if t.pending != "" {
		t.show(tool.Clean(t.redact(t.pending)))
	}
}
