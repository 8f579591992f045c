package web_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

func TestFindingsAreShownInTheDiffTheEvidenceAndTheAPI(t *testing.T) {
	s := newSite(t)
	s.api("PATCH", "/api/repos/"+repoName, `{"enabled_tools":
		{"codeql": true, "copilot_code_review": true, "dependency_vulnerability_checks": true}}`)
	w := s.startWork("")
	w.change(store.Diff{Patch: []byte(addedFile("cart.txt", "first", "second", "third"))})
	w.save(store.Progress{Fact: task.AgentFinished{Commit: "c0ffee"}})
	live := s.listen("/tasks/" + w.ID + "/live")
	live.htmlUntil(`id="findings"`)

	w.save(store.Progress{Fact: task.LocalChecksFinished{Commit: "c0ffee", Reports: []task.ToolReport{
		{Tool: task.SecondOpinion, Findings: []task.Finding{
			{Path: "cart.txt", Line: 2, Message: "Off by <b>one</b>"},
		}},
		{Tool: task.CodeScanning, Findings: []task.Finding{{Path: "cart.txt", Line: 90, Message: "Beyond the hunk"}}},
		{Tool: task.DependencyCheck, NotChecked: "The server is down."},
	}}})
	page := s.page("/tasks/" + w.ID)
	const inDiff = `(?s)Beyond the hunk</p>\s*</div>\s*<table.*>second</td></tr><tr class="finding-row">` +
		`.*a model&#39;s opinion.*Off by &lt;b&gt;one.*>third<`
	for _, html := range []string{page, s.page("/tasks/" + w.ID + "/files"), live.htmlUntil("finding-row")} {
		assert.Regexp(t, inDiff, html)
		assert.NotContains(t, html, "<b>one")
	}
	assert.Regexp(t,
		`(?s)2 open findings.*cart.txt:2.*Dependency check:</strong> not checked.*The server is down`, page)

	evidence := decode[struct {
		Evidence struct{ Findings, Tools []object }
	}](t,
		s.page("/api/agents/tasks/"+w.ID)).Evidence
	assert.Subset(t, evidence.Findings[1], object{
		"tool": "copilot_code_review", "path": "cart.txt", "line": 2.0,
		"message": "Off by <b>one</b>", "state": "open",
	})
	assert.Subset(t, evidence.Tools[0], object{"tool": "dependency_vulnerability_checks", "state": "not_checked"})

	w.save(store.Progress{Fact: task.Started{Rules: w.Rules}})
	w.save(store.Progress{Fact: task.Prepared{}})
	w.save(store.Progress{Fact: task.AgentFinished{Commit: "decade"}})
	w.save(store.Progress{Fact: task.LocalChecksFinished{
		Commit: "decade", Reports: []task.ToolReport{{Tool: task.CodeScanning}},
	}})
	page = s.page("/tasks/" + w.ID)
	assert.Regexp(t, `(?s)1 fixed finding.*as of <code>c0ffee.*Off by.*<table`, page)
	assert.NotContains(t, page, "finding-row", "the line of an earlier commit may have moved")
}
