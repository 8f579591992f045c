package local

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/handoff/handoff/internal/untrusted"
)

// maxSummaryAnswer keeps a step summary far below GitHub's limit of 1 MiB.
const maxSummaryAnswer = 64 << 10

var commandData = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")

// withoutWorkflowCommands breaks up the "::" and "##[" markers, which an Actions runner would treat as
// commands in a step's output.
func withoutWorkflowCommands(text string) string {
	lines := strings.Split(strings.ReplaceAll(text, "##[", "## ["), "\n")
	for i, line := range lines {
		if strings.HasPrefix(strings.TrimSpace(line), "::") {
			lines[i] = strings.Replace(line, "::", ": :", 1)
		}
	}
	return strings.Join(lines, "\n")
}

// annotate writes an Actions annotation. It uses standard error, which the runner also reads, so that
// standard output has only the answer.
func (o *output) annotate(level, title, text string) {
	data := commandData.Replace(untrusted.ForTerminal(o.mask(text)))
	fmt.Fprintf(o.stderr, "::%s title=%s::%s\n", level, title, data)
}

func (o *output) reportToActions(result Result) {
	summary := "### Handoff: " + result.label + "\n\n"
	if result.code != Done {
		o.annotate("error", "Handoff "+result.label, result.message)
		summary += untrusted.Literal(o.mask(result.message)) + "\n\n"
	}
	if result.answer != "" {
		summary += untrusted.Quote(untrusted.Clip(o.mask(result.answer), maxSummaryAnswer)) + "\n\n"
	}
	summary += fmt.Sprintf("Exit code %d. %s.\n\n", result.code, o.usage)

	path := os.Getenv("GITHUB_STEP_SUMMARY")
	if path == "" {
		return
	}
	if err := appendToFile(path, summary); err != nil {
		o.warn("The step summary could not be written: " + err.Error())
	}
}

func appendToFile(path, text string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Close())
}
