package publish

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/github/githubtest"
	"github.com/handoff/handoff/internal/task"
)

var codeScanned = githubtest.CheckRun{Name: "CodeQL", Conclusion: "success", AppID: githubtest.CodeScanningApp}

// passChecks pushes a commit that passes its local checks and has one run on GitHub.
func (f *fixture) passChecks(commit string, run githubtest.CheckRun) {
	f.publish()
	f.Remote.AddCheckRun(commit, run)
	f.Apply(task.LocalChecksFinished{Commit: commit})
	f.publish()
}

func TestOnlyThePullRequestsOwnAlertsReachTheAgent(t *testing.T) {
	f := newFixture(t)
	commit := f.attempt(map[string]string{"a.txt": "b\n"})
	f.publish()
	merge := fmt.Sprintf("refs/pull/%d/merge", f.Task().PullRequest.Number)
	f.Remote.AddCodeAlert(githubtest.CodeAlert{Rule: "old", Path: "a.txt", Refs: []string{merge, "refs/heads/main"}})
	f.Remote.AddCodeAlert(githubtest.CodeAlert{
		Rule: "go/sql-injection", Path: "a.txt", Line: 1, Message: "Tainted", Refs: []string{merge},
	})
	f.passChecks(commit, codeScanned)
	require.Len(t, f.Task().Findings, 1)
	require.Len(t, f.Task().Inbox, 1)
	assert.Contains(t, f.Task().Inbox[0].Text, "Code scanning on GitHub: a.txt:1\nTainted (CodeQL, go/sql-injection)")

	f.Start()
	commit = f.attempt(map[string]string{"a.txt": "c\n"})
	f.Remote.MoveCodeAlert(2, "refs/heads/other")
	f.passChecks(commit, githubtest.CheckRun{Name: "test", Conclusion: "success"})
	assert.Equal(t, task.InReview, f.Task().Phase)
	assert.Len(t, f.Task().OpenFindings(), 1, "GitHub has not scanned this commit")

	f.Remote.AddCheckRun(commit, codeScanned)
	f.publish()
	assert.Len(t, f.Task().FixedFindings(), 1)
	assert.Equal(t, 1, f.Task().Attempts)
}

func TestARepositoryWithoutCodeScanningGoesToReview(t *testing.T) {
	f := newFixture(t)
	f.passChecks(f.attempt(map[string]string{"a.txt": "b\n"}), githubtest.CheckRun{Name: "test", Conclusion: "success"})
	assert.Equal(t, task.InReview, f.Task().Phase)
	assert.Empty(t, f.Task().ToolRuns)
}

func TestAlertsThatHandoffMayNotReadAreNotChecked(t *testing.T) {
	f := newFixture(t)
	f.passChecks(f.attempt(map[string]string{"a.txt": "b\n"}), codeScanned)
	assert.Equal(t, task.InReview, f.Task().Phase)
	require.Len(t, f.Task().ToolRuns, 1)
	assert.Contains(t, f.Task().ToolRuns[0].NotChecked, "permission")
}
