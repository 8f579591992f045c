package pages

import (
	"slices"

	"github.com/handoff/handoff/internal/task"
)

// shownFinding is a finding as a page shows it.
type shownFinding struct {
	task.Finding
	// Outdated means that the file may have changed since the tool looked, so that the line may have moved.
	Outdated bool
}

// Anchor returns the HTML ID of the finding's file in the diff.
func (f shownFinding) Anchor() string { return anchorOf(f.Path) }

func openFindingsOf(t task.Task) (shown []shownFinding) {
	for _, finding := range t.OpenFindings() {
		shown = append(shown, shownFinding{Finding: finding, Outdated: !t.HasCurrentLine(finding)})
	}
	return shown
}

// ShownFindings returns the task's open findings.
func (t taskState) ShownFindings() []shownFinding { return openFindingsOf(t.Task) }

// attachFindings shows each of the file's findings under its line, or else at the top.
func (f *diffFile) attachFindings(findings []shownFinding) {
	for _, finding := range findings {
		if finding.Path != f.Path {
			continue
		}
		row := slices.IndexFunc(f.Rows, func(row diffRow) bool { return row.New == int64(finding.Line) })
		if row < 0 || finding.Line == 0 || finding.Outdated {
			f.Findings = append(f.Findings, finding)
		} else {
			f.Rows[row].Findings = append(f.Rows[row].Findings, finding)
		}
	}
}
