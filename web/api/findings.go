package api

import (
	"cmp"

	"github.com/handoff/handoff/internal/task"
)

type findingAnswer struct {
	Tool    string `json:"tool" enum:"secret_scanning,dependency_vulnerability_checks,codeql,copilot_code_review"`
	Label   string `json:"label" doc:"The tool's name for people. It says if the finding is a model's opinion"`
	Source  string `json:"source" enum:"handoff,github"`
	Commit  string `json:"commit" doc:"Where path and line count. Empty for files that were not committed"`
	Path    string `json:"path"`
	Line    int    `json:"line" doc:"0 for no particular line"`
	Message string `json:"message"`
	State   string `json:"state" enum:"open,fixed"`
}

type toolAnswer struct {
	Tool   string `json:"tool" enum:"secret_scanning,dependency_vulnerability_checks,codeql,copilot_code_review"`
	Label  string `json:"label"`
	Source string `json:"source" enum:"handoff,github"`
	State  string `json:"state" enum:"checked,not_checked,pending"`
	Detail string `json:"detail" doc:"Why it did not check head_sha, or how many findings were left out"`
}

const fromHandoff = "handoff"

func findingAnswerOf(f task.Finding) findingAnswer {
	answer := findingAnswer{
		Tool: f.Tool, Label: f.Label(), Source: cmp.Or(f.Source, fromHandoff), Commit: f.LocatedIn(),
		Path: f.Path, Line: f.Line, Message: f.Message, State: "open",
	}
	if f.Fixed {
		answer.State = "fixed"
	}
	return answer
}

func toolAnswerOf(s task.ToolStatus) toolAnswer {
	return toolAnswer{
		Tool: s.Tool, Label: s.Label(), Source: cmp.Or(s.Source, fromHandoff), State: s.State, Detail: s.Detail,
	}
}
