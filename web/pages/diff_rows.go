package pages

import (
	"html/template"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/patch"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/web/highlight"
)

// maxHighlightedBytes leaves a minified line plain.
const maxHighlightedBytes = 2000

type diffRow struct {
	patch.Row
	Code      template.HTML
	Findings  []shownFinding
	Flags     []task.Flag
	Expanders []expander
	// TakesComment, Draft and Threads are set only on the "Files changed" page.
	TakesComment bool
	Draft        *draftView
	Threads      []*threadView
}

// Sign returns the row's plus or minus, so that colour is not the only cue.
func (r diffRow) Sign() string {
	switch r.Kind {
	case patch.Added:
		return "+"
	case patch.Deleted:
		return "−"
	}
	return ""
}

// highlighted colours the rows of a diff. It scans the old and the new version separately, because a multi-line comment
// or string may begin in only one of them.
func highlighted(file patch.File, rows []patch.Row) []diffRow {
	fresh := highlight.For(file.Path)
	if len(rows) > 1 && rows[1].Number() == 1 {
		fresh = fresh.OrScript(rows[1].Text)
	} else if file.Executable {
		// The file's first line is not in the diff, so guess that it is a shell script.
		fresh = fresh.OrScript("#!/bin/sh")
	}
	before := fresh
	after := fresh
	shown := make([]diffRow, len(rows))
	changed := changedWordsOf(rows)
	isCRLF := allEndInCR(rows)
	for i, row := range rows {
		text := row.Text
		if isCRLF {
			text = strings.TrimSuffix(text, "\r")
		}
		spans := []highlight.Span{{Text: text}}
		switch {
		case row.Kind == patch.Remark:
			before = fresh
			after = fresh
		case len(row.Text) > maxHighlightedBytes:
		case row.Kind == patch.Deleted:
			spans = before.Line(text)
		case row.Kind == patch.Added:
			spans = after.Line(text)
		default:
			before.Line(text)
			spans = after.Line(text)
		}
		shown[i] = diffRow{Row: row, Code: codeOf(spans, changed[i])}
		if row.NoNewline {
			shown[i].Code += `<span class="no-newline">No newline at end of file</span>`
		}
	}
	return shown
}

// allEndInCR reports whether there are whole lines, and each of them ends in a carriage return.
func allEndInCR(rows []patch.Row) bool {
	endsInCR := func(row patch.Row) bool { return strings.HasSuffix(row.Text, "\r") }
	return slices.ContainsFunc(rows, endsInCR) && !slices.ContainsFunc(rows, func(row patch.Row) bool {
		return row.Kind != patch.Remark && !row.NoNewline && !endsInCR(row)
	})
}

// changedWordsOf returns, for each row, the parts that differ from the line beside it.
func changedWordsOf(rows []patch.Row) [][]patch.Part {
	changed := make([][]patch.Part, len(rows))
	for _, pair := range patch.Pairs(rows) {
		if pair.Old >= 0 && pair.New > pair.Old {
			changed[pair.Old], changed[pair.New] = patch.ChangedWords(rows[pair.Old].Text, rows[pair.New].Text)
		}
	}
	return changed
}

// codeOf renders the spans of a line as HTML, and marks its changed parts. All of the text is escaped by reveal.
func codeOf(spans []highlight.Span, changed []patch.Part) template.HTML {
	var html strings.Builder
	start := 0
	for _, span := range spans {
		if text := markedText(span.Text, start, changed); span.Kind == "" {
			html.WriteString(text)
		} else {
			html.WriteString(`<span class="code-` + string(span.Kind) + `">` + text + "</span>")
		}
		start += len(span.Text)
	}
	return template.HTML(html.String())
}

// markedText renders text that starts at an offset in its line, with a mark on what lies in the changed parts.
func markedText(text string, offset int, changed []patch.Part) (html string) {
	done := 0
	for _, part := range changed {
		start := max(part.Start-offset, 0)
		end := min(part.End-offset, len(text))
		if start < end {
			html += string(reveal(text[done:start]) + `<mark class="word">` + reveal(text[start:end]) + "</mark>")
			done = end
		}
	}
	return html + string(reveal(text[done:]))
}
