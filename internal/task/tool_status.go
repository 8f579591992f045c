package task

import (
	"cmp"
	"slices"
)

// The states of a tool on the task's newest commit.
const (
	ToolChecked    = "checked"
	ToolNotChecked = "not_checked"
	ToolPending    = "pending"
)

// ToolStatus says whether a tool has looked at HeadSHA.
type ToolStatus struct {
	Tool, Source, State string
	// Detail says why the commit was not checked, or how many findings were left out.
	Detail string
	// Unconfigured means that the repository has not given the tool what it needs.
	Unconfigured bool
}

// Label names the tool.
func (s ToolStatus) Label() string { return ToolLabel(s.Tool, s.Source) }

// Outcome is the state in words.
func (s ToolStatus) Outcome() string {
	switch s.State {
	case ToolChecked:
		return "checked"
	case ToolPending:
		return "pending"
	}
	return "not checked"
}

// ToolStatuses has an entry for each tool that is on, and for GitHub's code scanning if the repository has it.
func (t Task) ToolStatuses() (statuses []ToolStatus) {
	if t.HeadSHA == "" {
		return nil
	}
	for _, tool := range ToolNames {
		runs := slices.DeleteFunc(slices.Clone(t.ToolRuns), func(run ToolRun) bool { return run.Tool != tool })
		if len(runs) == 0 && t.Rules.Tools.Has(tool) {
			runs = []ToolRun{{Tool: tool}}
		}
		for _, run := range runs {
			statuses = append(statuses, t.statusOf(run))
		}
	}
	return statuses
}

func (t Task) statusOf(run ToolRun) ToolStatus {
	status := ToolStatus{Tool: run.Tool, Source: run.Source, State: ToolNotChecked}
	isAwaited := !t.Verdict.LocalDone || run.Source == OnGitHub && !t.Verdict.Done
	switch {
	case run.Commit == t.HeadSHA:
		if run.NotChecked == "" {
			status.State = ToolChecked
		}
		if run.Omitted > 0 {
			status.Detail = "Left out: " + Count(run.Omitted, "more finding") + "."
		}
		status.Detail = cmp.Or(run.NotChecked, status.Detail)
	case run.Tool == CodeScanning && run.Source == "" && !t.Rules.WritesSARIF():
		status.Unconfigured = true
		status.Detail = "No check names a SARIF file. In the repository's settings, add a scanner as a check, " +
			"and give it the path of the SARIF file that it writes."
	case t.Phase == Checking && isAwaited:
		status.State = ToolPending
	case run.Commit != "":
		status.Detail = "It last looked at " + Short(run.Commit) + "."
	default:
		status.Detail = "It did not run on this commit."
	}
	return status
}

// HasCurrentLine reports whether the finding's line number holds for the task's files as they are now.
func (t Task) HasCurrentLine(f Finding) bool {
	return f.Commit == "" || f.LocatedIn() == t.HeadSHA && !t.Uncommitted && t.Phase != Working
}
