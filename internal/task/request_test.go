package task_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/handoff/handoff/internal/task"
)

func TestBranchNamesAreSafeWhateverTheTitle(t *testing.T) {
	for title, want := range map[string]string{
		"Fix the café's menu!":            "fix-the-cafes-menu",
		"--upload-pack=x ../../a.lock @{": "upload-pack-x-a-lock",
		"日本語":                             "task",
		strings.Repeat("word ", 50):       strings.Repeat("word-", 7) + "word",
		strings.Repeat("x", 50):           "task",
	} {
		assert.Equal(t, "copilot/"+want+"-abcdef", task.BranchName(task.Rules{}.Prefix(), title, "0123-abcdef"))
	}
}

func TestAsksForPullRequest(t *testing.T) {
	for prompt, want := range map[string]bool{
		"Fix the typo and open a pull request":                 true,
		"Fix it. Create a draft PR when you are done.":         true,
		"Open a PR to bump the version":                        true,
		"Steps:\n- fix\n- open a pull request\n":               true,
		"Could you open a PR?":                                 true,
		"Do not touch the tests. Open a PR.":                   true,
		"Fix it, but do not open a pull request.":              false,
		"Don't push and open a PR.":                            false,
		"Add a button. Create pull request templates for docs": false,
		`Rename the "Create pull request" button`:              false,
		"Users cannot open a pull request from the dashboard":  false,
	} {
		assert.Equal(t, want, task.AsksForPullRequest(prompt), prompt)
	}
}
