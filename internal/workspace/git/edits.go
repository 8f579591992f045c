package git

import (
	"bytes"
	"context"
	"strconv"

	"github.com/handoff/handoff/internal/lazyregexp"
)

// Span is the lines of a file from Start up to, but not including, End. The first line is 0.
type Span struct{ Start, End int }

// Len counts the lines.
func (s Span) Len() int { return s.End - s.Start }

// LineEdit replaces some lines of an old file with some lines of a new one.
type LineEdit struct{ Old, New Span }

var hunkHeader = lazyregexp.New(`(?m)^@@ -(\d+),?(\d*) \+(\d+),?(\d*) @@`)

// LineEdits lists, in order, the edits that turn one blob into another.
func (m *Mirror) LineEdits(ctx context.Context, from, to string) (edits []LineEdit, _ error) {
	var patch bytes.Buffer
	_, err := command{dir: m.dir, stdout: &patch}.run(ctx,
		"diff", "-U0", "--text", "--no-color", "--no-ext-diff", "--no-textconv", from, to)
	for _, header := range hunkHeader.FindAllStringSubmatch(patch.String(), -1) {
		edits = append(edits, LineEdit{Old: spanOf(header[1], header[2]), New: spanOf(header[3], header[4])})
	}
	return edits, err
}

// spanOf reads one side of a hunk's header. Git omits a count of 1, and names the line before an empty span.
func spanOf(line, count string) Span {
	start, _ := strconv.Atoi(line)
	length, err := strconv.Atoi(count)
	if err != nil {
		length = 1
	}
	if length > 0 {
		start--
	}
	return Span{Start: start, End: start + length}
}

// WriteBlob stores a file's content, and returns its ID.
func (m *Mirror) WriteBlob(ctx context.Context, content []byte) (string, error) {
	return command{dir: m.dir, stdin: content}.run(ctx, "hash-object", "-w", "--no-filters", "--stdin")
}
