package repoconfig

import (
	"fmt"
	"strings"
)

// Severity says whether a problem kept something from loading.
type Severity string

// After an Error something is unusable. After a Warning it loaded.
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
	return strings.TrimSpace(fmt.Sprintf("%s:%d: %s: %s. %s", d.File, max(d.Line, 1), d.Severity, d.Message, d.Fix))
}
