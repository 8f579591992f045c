package pages

import (
	"html/template"
	"strings"

	"github.com/handoff/handoff/internal/patch"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/web/highlight"
)

// maxHighlightedBytes leaves a minified line plain.
const maxHighlightedBytes = 2000

type diffRow struct {
	patch.Row
	Code     template.HTML
	Findings []shownFinding
	// TakesComment and Draft are set only on the "Files changed" page.
	TakesComment bool
	Draft        *store.LineComment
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
		// The file's first line is not in the diff, so guess that it is a shell script.
	} else if file.Executable {
		fresh = fresh.OrScript("#!/bin/sh")
	}
	before := fresh
	after := fresh
	shown := make([]diffRow, len(rows))
	for i, row := range rows {
		spans := []highlight.Span{{Text: row.Text}}
		switch {
		case row.Kind == patch.Remark:
			before = fresh
			after = fresh
		case len(row.Text) > maxHighlightedBytes:
		case row.Kind == patch.Deleted:
			spans = before.Line(row.Text)
		case row.Kind == patch.Added:
			spans = after.Line(row.Text)
		default:
			before.Line(row.Text)
			spans = after.Line(row.Text)
		}
		shown[i] = diffRow{Row: row, Code: codeOf(spans)}
		if row.NoNewline {
			shown[i].Code += `<span class="no-newline">No newline at end of file</span>`
		}
	}
	return shown
}

// codeOf renders spans as HTML. All of their text is escaped by reveal.
func codeOf(spans []highlight.Span) template.HTML {
	var html strings.Builder
	for _, span := range spans {
		if text := string(reveal(span.Text)); span.Kind == "" {
			html.WriteString(text)
		} else {
			html.WriteString(`<span class="code-` + string(span.Kind) + `">` + text + "</span>")
		}
	}
	return template.HTML(html.String())
}
