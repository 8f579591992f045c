package pages

import (
	"html/template"
	"strings"

	"github.com/handoff/handoff/internal/review/patch"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/web/highlight"
)

// maxHighlightedBytes leaves a minified line plain.
const maxHighlightedBytes = 2000

type diffRow struct {
	patch.Row
	Code template.HTML
	// TakesComment and Draft are for the page on which a person reviews.
	TakesComment bool
	Draft        *store.LineComment
}

// Sign says in text what the row's colour says.
func (r diffRow) Sign() string {
	switch r.Kind {
	case patch.Added:
		return "+"
	case patch.Deleted:
		return "−"
	}
	return ""
}

// highlighted follows the old file and the new one apart, since a comment may open in only one of them.
func highlighted(file patch.File, rows []patch.Row) []diffRow {
	fresh := highlight.For(file.Path)
	if len(rows) > 1 && rows[1].Number() == 1 {
		fresh = fresh.OrScript(rows[1].Text)
	} else if file.Executable { // Its first line is not in the diff, so this is a guess.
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
	}
	return shown
}

// codeOf passes all of the text through reveal. The only markup that it adds is its own.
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
