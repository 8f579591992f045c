package task

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/handoff/handoff/internal/untrusted"
)

const (
	// MaxFindings bounds the open findings that a task keeps of one report, and the fixed ones that it keeps in all.
	MaxFindings     = 30
	maxFindingBytes = 1000
)

// Validation is what the tools in Rules.Tools have seen in the change. None of it affects whether it is verified.
type Validation struct {
	Findings []Finding `json:"findings,omitempty"`
	// ToolRuns has the newest run of each tool and source.
	ToolRuns []ToolRun `json:"tool_runs,omitempty"`
	// FindingsAnswer is why the agent left the findings open, if it changed nothing. It is the model's claim.
	FindingsAnswer string `json:"findings_answer,omitempty"`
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
	// Part names what the tool must look at to see the problem again, such as a package or a check. It may be empty.
	Part string `json:"part,omitempty"`
	// Fixed means that the tool has looked at a later commit, and no longer sees the problem.
	Fixed bool `json:"fixed,omitempty"`

	// The lifecycle sets Source and Commit. Source is the report's, and Commit is where the tool last saw the problem.
	// Commit is empty for a problem in files that were not committed.
	Source string `json:"source,omitempty"`
	Commit string `json:"commit,omitempty"`
	// CarriedTo is a later commit to which Path and Line were followed, although the tool has not looked at it.
	CarriedTo string `json:"carried_to,omitempty"`
}

// LocatedIn is the commit in which Path and Line count.
func (f Finding) LocatedIn() string { return cmp.Or(f.CarriedTo, f.Commit) }

// Label names the finding's tool.
func (f Finding) Label() string { return ToolLabel(f.Tool, f.Source) }

// Location is the path and the line, such as "main.go:12". It is empty for a finding about no particular file.
func (f Finding) Location() string {
	if f.Path == "" || f.Line == 0 {
		return f.Path
	}
	return fmt.Sprintf("%s:%d", f.Path, f.Line)
}

// id identifies the finding among those of every tool.
func (f Finding) id() string { return ConcernKey(f.Tool + " " + f.Source + " " + f.Key) }

func (f Finding) isAmong(findings []Finding) bool {
	return slices.ContainsFunc(findings, func(other Finding) bool {
		return other.Key == f.Key && other.Tool == f.Tool && other.Source == f.Source
	})
}

// ToolReport is all that one tool sees in one commit.
type ToolReport struct {
	Tool string
	// Source is OnGitHub for GitHub's alerts, and empty for what Handoff ran. Neither can fix the other's findings.
	Source string
	// Findings come most important first, because only MaxFindings are kept.
	Findings []Finding
	// NotChecked says, in a sentence, why the tool could not look at all of the change.
	NotChecked string
	// Covers reports whether the tool looked at an earlier finding in spite of NotChecked. If nil, it looked at none.
	Covers func(Finding) bool
}

// Clears reports whether an earlier finding is fixed if the report does not have it.
func (r ToolReport) Clears(earlier Finding) bool {
	return r.NotChecked == "" || r.Covers != nil && r.Covers(earlier)
}

// ToolRun records that a tool looked at a commit, or why it could not.
type ToolRun struct {
	Tool       string `json:"tool"`
	Source     string `json:"source,omitempty"`
	Commit     string `json:"commit"`
	NotChecked string `json:"not_checked,omitempty"`
	// Omitted counts the findings beyond MaxFindings.
	Omitted int `json:"omitted,omitempty"`
}

// OpenFindings returns the findings that are not known to be fixed.
func (v Validation) OpenFindings() []Finding {
	return slices.DeleteFunc(slices.Clone(v.Findings), func(f Finding) bool { return f.Fixed })
}

// FixedFindings returns the findings that their tools no longer see.
func (v Validation) FixedFindings() []Finding {
	return slices.DeleteFunc(slices.Clone(v.Findings), func(f Finding) bool { return !f.Fixed })
}

// takeReports takes the reports on HeadSHA of the tools that are on, and reports whether they hold anything new.
func (c *change) takeReports(reports []ToolReport) bool {
	before := c.Validation
	for _, report := range reports {
		if c.Rules.Tools.Has(report.Tool) {
			c.takeReport(report)
		}
	}
	return !slices.Equal(before.Findings, c.Findings) || !slices.Equal(before.ToolRuns, c.ToolRuns)
}

// takeReport replaces a tool's open findings. Those that the tool no longer sees are kept, as fixed.
func (c *change) takeReport(report ToolReport) {
	open := report.findingsAt(c.HeadSHA)
	var others []Finding
	for _, known := range c.Findings {
		switch {
		case known.Tool != report.Tool || known.Source != report.Source:
			others = append(others, known)
		case known.isAmong(open):
		case known.Fixed || report.Clears(known):
			known.Fixed = true
			others = append(others, known)
		default:
			open = append(open, known)
		}
	}
	kept := min(len(open), MaxFindings)
	c.setFindings(append(others, open[:kept]...))
	c.recordRun(ToolRun{
		Tool: report.Tool, Source: report.Source, Commit: c.HeadSHA,
		NotChecked: untrusted.Line(report.NotChecked, 500), Omitted: len(open) - kept,
	})
}

// carryFindings gives earlier commits' open findings the places that they have in HeadSHA.
func (c *change) carryFindings(carried []Finding) {
	c.Findings = slices.Clone(c.Findings)
	for _, moved := range carried {
		for i, known := range c.Findings {
			if known.id() == moved.id() && known.Commit == moved.Commit {
				c.Findings[i].Path = untrusted.FirstBytes(untrusted.Visible(moved.Path), maxFindingBytes)
				c.Findings[i].Line = moved.Line
				c.Findings[i].CarriedTo = c.HeadSHA
			}
		}
	}
}

// takeUncommittedFindings takes the findings among the concerns about files that are yet to be committed. Earlier ones
// in such files are fixed if the concerns no longer have them.
func (c *change) takeUncommittedFindings(concerns []Concern) {
	var open []Finding
	for _, concern := range concerns {
		if concern.Finding != nil && c.Rules.Tools.Has(concern.Finding.Tool) {
			open = append(open, *concern.Finding)
		}
	}
	var others []Finding
	for _, known := range c.Findings {
		if !known.isAmong(open) {
			known.Fixed = known.Fixed || known.Commit == ""
			others = append(others, known)
		}
	}
	c.setFindings(append(others, open...))
}

// findingsAt returns the report's findings as a task stores them, each key once.
func (r ToolReport) findingsAt(commit string) (findings []Finding) {
	seen := map[string]bool{}
	for _, finding := range r.Findings {
		key := cmp.Or(finding.Key, ConcernKey(finding.Path+" "+finding.Message))
		if seen[key] {
			continue
		}
		seen[key] = true
		findings = append(findings, Finding{
			Tool: r.Tool, Source: r.Source, Commit: commit, Key: key,
			Path:    untrusted.FirstBytes(untrusted.Visible(finding.Path), maxFindingBytes),
			Line:    max(finding.Line, 0),
			Part:    untrusted.FirstBytes(finding.Part, maxFindingBytes),
			Message: untrusted.Clip(untrusted.Visible(finding.Message), maxFindingBytes),
		})
	}
	return findings
}

// setFindings stores the open findings by tool, and then the newest of the fixed ones.
func (c *change) setFindings(findings []Finding) {
	c.Findings = findings
	open := c.OpenFindings()
	slices.SortStableFunc(open, func(a, b Finding) int {
		return cmp.Or(compareTools(a.Tool, b.Tool), cmp.Compare(a.Source, b.Source))
	})
	fixed := c.FixedFindings()
	c.Findings = slices.Concat(open, fixed[max(0, len(fixed)-MaxFindings):])
}

func compareTools(a, b string) int { return slices.Index(ToolNames, a) - slices.Index(ToolNames, b) }

func (c *change) recordRun(run ToolRun) {
	runs := slices.DeleteFunc(slices.Clone(c.ToolRuns), func(known ToolRun) bool {
		return known.Tool == run.Tool && known.Source == run.Source
	})
	runs = append(runs, run)
	slices.SortFunc(runs, func(a, b ToolRun) int {
		return cmp.Or(compareTools(a.Tool, b.Tool), cmp.Compare(a.Source, b.Source))
	})
	c.ToolRuns = runs
}

// forgetDisabledTools drops what the tools that are now off have said, since nothing would bring it up to date.
func (c *change) forgetDisabledTools() {
	tools := c.Rules.Tools
	c.Findings = slices.DeleteFunc(slices.Clone(c.Findings), func(f Finding) bool { return !tools.Has(f.Tool) })
	c.ToolRuns = slices.DeleteFunc(slices.Clone(c.ToolRuns), func(r ToolRun) bool { return !tools.Has(r.Tool) })
}

// rewindFindings forgets the findings in the work that a rewind takes back. Head is the commit after the rewind.
func (c *change) rewindFindings(rewind Rewind, head string) {
	switch {
	case head != c.HeadSHA:
		c.Validation = Validation{}
	case rewind.Before != rewind.After:
		c.Findings = slices.DeleteFunc(slices.Clone(c.Findings), func(f Finding) bool { return f.Commit == "" })
	}
}
