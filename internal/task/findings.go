package task

import "slices"

// The tools that validate a change before review. The names are Copilot's.
const (
	SecretScanning  = "secret_scanning"
	DependencyCheck = "dependency_vulnerability_checks"
	CodeScanning    = "codeql"
	SecondOpinion   = "copilot_code_review"
)

// Tools says which of the tools that validate a change are switched on.
type Tools struct {
	SecretScanning  bool `json:"secret_scanning"`
	DependencyCheck bool `json:"dependency_vulnerability_checks"`
	CodeScanning    bool `json:"codeql"`
	SecondOpinion   bool `json:"copilot_code_review"`
}

// Finding is a problem that a tool sees in the task's change.
type Finding struct {
	Tool string `json:"tool"`
	// Key identifies the problem from one commit to the next, even if its line moves.
	Key  string `json:"key"`
	Path string `json:"path"`
	// Line counts from 1 in the task's version of the file. It is 0 for a finding about no particular line.
	Line    int    `json:"line"`
	Message string `json:"message"`
	// Fixed means that the tool has looked at a later commit, and no longer sees the problem.
	Fixed bool `json:"fixed,omitempty"`
}

// ToolReport is all that one tool sees in one commit.
type ToolReport struct {
	Tool     string
	Findings []Finding
	// NotChecked says, in a sentence, why the tool could not look at all of the change.
	NotChecked string
}

// takeReport replaces a tool's open findings. Those that the tool no longer sees are kept, as fixed.
func (c *change) takeReport(report ToolReport) {
	var findings []Finding
	for _, known := range c.Findings {
		if known.Tool == report.Tool {
			if slices.ContainsFunc(report.Findings, func(f Finding) bool { return f.Key == known.Key }) {
				continue
			}
			known.Fixed = known.Fixed || report.NotChecked == ""
		}
		findings = append(findings, known)
	}
	c.Findings = slices.Concat(findings, report.Findings)
}
