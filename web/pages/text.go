package pages

import (
	"bytes"
	"encoding/json"
	"fmt"
	"html/template"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/untrusted"
)

// maxShownBytes bounds one output or argument on a page. The API has all of it.
const maxShownBytes = 16 << 10

// terminal returns a command's output as plain text.
func terminal(output string) string {
	return untrusted.Clip(strings.TrimRight(untrusted.Visible(untrusted.WithoutANSI(output)), "\n"), maxShownBytes)
}

// reveal escapes code and labels each character that a reviewer could not see, such as one
// that reverses the text after it.
func reveal(code string) template.HTML {
	if utf8.ValidString(code) && !strings.ContainsFunc(code, untrusted.IsInvisible) {
		return template.HTML(template.HTMLEscapeString(code))
	}
	var html strings.Builder
	for _, r := range code {
		switch char := string(r); {
		case r == '\r':
			html.WriteString(`<span class="muted" title="Carriage return">␍</span>`)
		case untrusted.IsInvisible(r):
			fmt.Fprintf(&html, `<mark class="hidden-character" title="A hidden character">%U</mark>`, r)
		default:
			html.WriteString(template.HTMLEscapeString(char))
		}
	}
	return template.HTML(html.String())
}

func ago(moment time.Time) string {
	const day = 24 * time.Hour
	switch age := time.Since(moment); {
	case age < time.Minute:
		return "just now"
	case age < time.Hour:
		return task.Count(int(age/time.Minute), "minute") + " ago"
	case age < day:
		return task.Count(int(age/time.Hour), "hour") + " ago"
	case age < 30*day:
		return task.Count(int(age/day), "day") + " ago"
	}
	return moment.Format("on 2 Jan 2006")
}

func phaseLabel(phase task.Phase) string {
	switch phase {
	case task.InReview:
		return "Ready for review"
	case task.NeedsHuman:
		return "Needs a human"
	case task.WaitingForUser:
		return "Waiting for an answer"
	}
	return strings.TrimSuffix(untrusted.Sentence(string(phase)), ".")
}

// statusOf is like phaseLabel, but tells waiting for approval from waiting for an answer.
func statusOf(phase task.Phase, question *event.Question) string {
	if phase == task.WaitingForUser && (question == nil || question.Tool != "") {
		return "Waiting for approval"
	}
	return phaseLabel(phase)
}

// indent formats JSON for reading.
func indent(document json.RawMessage) string {
	var text bytes.Buffer
	if json.Indent(&text, document, "", "  ") != nil {
		return string(document)
	}
	return text.String()
}
