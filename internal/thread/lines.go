package thread

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/patch"
)

const (
	maxQuotedLineBytes = 300
	maxQuotedLines     = 20
)

// Lines is the part of a file that a comment is about.
type Lines struct {
	Path string `json:"path"`
	// StartLine is zero unless there are several lines. Line is the last, or zero for the whole file.
	StartLine int64 `json:"start_line,omitempty"`
	Line      int64 `json:"line"`
	// Removed means that the lines are in the base's version of the file.
	Removed bool `json:"removed,omitempty"`
	// Quote is the lines' text when the comment was written.
	Quote string `json:"quote"`
	// In is the commit or the tree whose file has the lines at these numbers.
	In string `json:"in,omitempty"`
}

// First returns the number of the first line.
func (l Lines) First() int64 { return cmp.Or(l.StartLine, l.Line) }

// Words names the lines, as in "removed lines 3 to 5".
func (l Lines) Words() string {
	words := fmt.Sprint("line ", l.Line)
	switch {
	case l.Line == 0:
		return "the whole file"
	case l.StartLine != 0:
		words = fmt.Sprintf("lines %d to %d", l.StartLine, l.Line)
	}
	if l.Removed {
		return "removed " + words
	}
	return words
}

// QuoteOf returns the text of lines as it is kept with a comment. Long lines and long ranges are shortened.
func QuoteOf(lines ...string) string {
	if len(lines) > maxQuotedLines {
		lines = slices.Concat(lines[:maxQuotedLines/2], []string{"…"}, lines[len(lines)-maxQuotedLines/2:])
	}
	quoted := make([]string, len(lines))
	for i, line := range lines {
		quoted[i] = line
		if len(line) > maxQuotedLineBytes {
			quoted[i] = strings.ToValidUTF8(line[:maxQuotedLineBytes], "") + "…"
		}
	}
	return strings.Join(quoted, "\n")
}

// LastQuoted returns the last line of the quote.
func (l Lines) LastQuoted() string { return l.Quote[strings.LastIndexByte(l.Quote, '\n')+1:] }

// Follow returns where the lines are after some changes, and whether those touched them. Line is zero if they are gone.
func (l Lines) Follow(changes []patch.File) (moved Lines, touched bool) {
	moved = l
	var first, last int
	moved.Path, first = patch.Follow(changes, l.Path, int(l.First()))
	_, last = patch.Follow(changes, l.Path, int(l.Line))
	moved.Line = int64(max(first, last))
	moved.StartLine = 0
	if first != 0 && first < last {
		moved.StartLine = int64(first)
	}
	i := slices.IndexFunc(changes, func(f patch.File) bool { return f.Path == moved.Path })
	return moved, i >= 0 && l.touchedBy(changes[i])
}

func (l Lines) touchedBy(file patch.File) bool {
	if l.Line == 0 || file.Binary {
		return true
	}
	var above int64 // The number of the old file's line that came last.
	for _, row := range file.Rows() {
		above = cmp.Or(row.Old, above)
		removesOne := row.Removed() && above <= l.Line
		addsBetween := row.Kind == patch.Added && above < l.Line
		if above >= l.First() && (removesOne || addsBetween) {
			return true
		}
	}
	return false
}
