package opinion

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/patch"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/untrusted"
)

// kindLabels start a finding's message, by its kind.
var kindLabels = map[string]string{
	"bug":         "Bug",
	"incomplete":  "Not done",
	"unrelated":   "Unrelated change",
	"description": "Description",
	"rule":        "Repository rule",
}

// Report returns a conclusion's open findings, as the lifecycle takes them.
func Report(conclusion event.Opinion) task.ToolReport {
	if conclusion.Failure != "" {
		return NotChecked(conclusion.Failure)
	}
	report := task.ToolReport{Tool: task.SecondOpinion}
	if conclusion.NotReviewed != "" {
		report.NotChecked = untrusted.Sentence("The model says that it left out: " + conclusion.NotReviewed)
		// The reviewer gives a verdict on each earlier finding, whatever else it leaves out.
		report.Covers = func(task.Finding) bool { return true }
	}
	for _, finding := range conclusion.Findings {
		if finding.Fixed {
			continue
		}
		report.Findings = append(report.Findings, task.Finding{
			Tool:    task.SecondOpinion,
			Key:     strconv.Itoa(finding.ID),
			Path:    finding.Path,
			Line:    finding.Line,
			Message: kindLabels[finding.Kind] + ": " + finding.Reason,
		})
	}
	return report
}

// NotChecked returns the report of a second opinion that was not given.
func NotChecked(why string) task.ToolReport {
	return task.ToolReport{Tool: task.SecondOpinion, NotChecked: untrusted.Sentence(why)}
}

// Follow returns a conclusion whose findings point at their lines after the changes.
func Follow(conclusion event.Opinion, changes []patch.File) event.Opinion {
	conclusion.Findings = slices.Clone(conclusion.Findings)
	for i := range conclusion.Findings {
		finding := &conclusion.Findings[i]
		finding.Path, finding.Line = patch.Follow(changes, finding.Path, finding.Line)
	}
	return conclusion
}

// Relocate stands in for Follow when the changes are unknown. It looks for each line's text in a later commit's files.
func Relocate(conclusion event.Opinion, files fs.FS) event.Opinion {
	conclusion.Findings = slices.Clone(conclusion.Findings)
	for i, finding := range conclusion.Findings {
		lines, _ := linesOf(files, finding.Path) // A file that is gone has no lines, and the finding gets line 0.
		conclusion.Findings[i].Line = nearestLine(lines, finding)
	}
	return conclusion
}

// nearestLine returns the closest line that has the text of a finding's line. Without one, it returns 0.
func nearestLine(lines []string, finding event.OpinionFinding) int {
	for distance := range max(len(lines), finding.Line) {
		for _, number := range []int{finding.Line + distance, finding.Line - distance} {
			if number >= 1 && number <= len(lines) && hashOf(lines[number-1]) == finding.LineHash {
				return number
			}
		}
	}
	return 0
}

func hashOf(line string) string {
	return fmt.Sprintf("%.4x", sha256.Sum256([]byte(strings.TrimSpace(line))))
}
