package describe_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/handoff/handoff/internal/publish/describe"
	"github.com/handoff/handoff/internal/task"
)

func TestThePullRequestListsOpenFindingsAsText(t *testing.T) {
	var page describe.Page
	page.Phase = task.InReview
	page.HeadSHA = "c2"
	page.FindingsAnswer = "It is safe, @ada."
	page.Findings = []task.Finding{
		{Tool: task.SecondOpinion, Commit: "c1", Path: "a_b.go", Line: 3, Message: "@ada <img>\n# *x* fixes #1"},
		{Tool: task.CodeScanning, Message: "Gone", Fixed: true},
	}
	page.ToolRuns = []task.ToolRun{
		{Tool: task.DependencyCheck, Commit: "c2", NotChecked: "The server is down."},
		{Tool: task.CodeScanning, Commit: "c2"},
	}
	_, body := page.PullRequestText()
	assert.Contains(t, body, "\n\n**Validation**\n\n"+
		"- ⚠️ Second opinion (a model's opinion), a\\_b.go:3 as of c1: @\u2060ada \\<img\\> # \\*x\\* fixes issue #1\n"+
		"- Fixed: 1 finding.\n"+
		"- Dependency check: not checked. The server is down.\n"+
		"- Code scanning: checked.\n\n"+
		"The agent changed nothing for these findings, and says:\n\n> It is safe, @\u2060ada.\n\n")
}

func TestThePullRequestLeavesOutAScannerThatWasNeverSetUp(t *testing.T) {
	var page describe.Page
	page.HeadSHA = "c1"
	page.Rules.Tools = task.Tools{SecretScanning: true, CodeScanning: true}
	page.ToolRuns = []task.ToolRun{{Tool: task.SecretScanning, Commit: "c1"}}
	assert.Contains(t, page.ToolStatuses()[1].Detail, "No check names a SARIF file")
	_, body := page.PullRequestText()
	assert.Contains(t, body, "Secret scanning: checked")
	assert.NotContains(t, body, "Code scanning")
}
