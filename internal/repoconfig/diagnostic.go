package repoconfig

import (
	"fmt"
	"strings"

	"github.com/handoff/handoff/internal/untrusted"
)

// Severity says whether a problem kept something from loading.
type Severity string

// An Error means that something could not be loaded. With a Warning, it loaded.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
)

// Diagnostic is one problem in one file.
type Diagnostic struct {
	File     string   `json:"file"`
	Line     int      `json:"line"`
	Severity Severity `json:"severity"`
	Message  string   `json:"message"`
	Fix      string   `json:"fix"`
}

func (d Diagnostic) String() string {
	text := fmt.Sprintf("%s:%d: %s: %s. %s", d.File, max(d.Line, 1), d.Severity, d.Message, d.Fix)
	// File names come from the repository, and this line goes to terminals and CI logs.
	return strings.Join(strings.Fields(untrusted.Visible(text)), " ")
}

// problem is a Diagnostic without its file and severity, which the caller adds.
type problem struct {
	line         int
	message, fix string
}

// report collects the diagnostics of one file.
type report struct {
	file        string
	diagnostics *[]Diagnostic
	firstError  *Diagnostic
}

func (r *report) add(severity Severity, p problem) Diagnostic {
	d := Diagnostic{File: r.file, Line: max(p.line, 1), Severity: severity, Message: p.message, Fix: p.fix}
	*r.diagnostics = append(*r.diagnostics, d)
	if severity == Error && r.firstError == nil {
		r.firstError = &d
	}
	return d
}

func (r *report) fail(line int, message, fix string) { r.add(Error, problem{line, message, fix}) }
func (r *report) warn(line int, message, fix string) { r.add(Warning, problem{line, message, fix}) }

func (r *report) failed() bool { return r.firstError != nil }

func lineAt(text string, offset int) int { return 1 + strings.Count(text[:offset], "\n") }
