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

// attachFindings shows each open finding under its line, or else at the top of its file.
func (p *diffPage) attachFindings(t task.Task) {
	for _, finding := range openFindingsOf(t) {
		index := slices.IndexFunc(p.Files, func(file diffFile) bool { return file.Path == finding.Path })
		if index < 0 {
			continue
		}
		file := &p.Files[index]
		row := slices.IndexFunc(file.Rows, func(row diffRow) bool { return row.New == int64(finding.Line) })
		if row < 0 || finding.Line == 0 || finding.Outdated {
			file.Findings = append(file.Findings, finding)
		} else {
			file.Rows[row].Findings = append(file.Rows[row].Findings, finding)
		}
	}
}
