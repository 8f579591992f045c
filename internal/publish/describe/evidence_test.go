package describe_test

import (
	"testing"

	"github.com/handoff/handoff/internal/task"
)

func TestEvidenceIsPublishedAsText(t *testing.T) {
	page := escalated()
	page.Phase = task.InReview
	page.Escalation = nil
	page.Commits = nil
	page.InspectedSHA = page.HeadSHA
	page.Verdict = task.Verdict{
		Done:     true,
		NewTests: task.NewTests{Outcome: task.FailOnBase, Base: "ba5eba5e"},
		Results: []task.CheckResult{
			{
				Name:    "test",
				Source:  task.InSandbox,
				Command: "make test\n```\n@all fixes #3",
				Passed:  true,
				Outcome: "exit code 0",
			},
			{Name: "ci", Source: task.OnGitHub, Passed: true, Outcome: "success"},
		},
	}
	_, verified := page.PullRequestText()
	page.Flags = []task.Flag{
		{Kind: task.TestDeleted, Detail: "Tests were deleted from a.test.js: <img src=x> @all fixes #3."},
		{Kind: task.CIChanged, Detail: "CI was changed, in .ci/run."},
	}
	_, weakened := page.PullRequestText()
	page.Phase = task.WaitingForUser
	page.Mode = task.ModePlanFirst
	page.Plan = task.Plan{Text: "Ask @all.", Revision: 1}
	page.Duplicates = []task.Duplicate{
		{Kind: task.SameIssue, Issue: 1, PullRequest: 8, Title: "Private"},
		{Kind: task.SamePrompt, Title: "Private", URL: "https://handoff.test/tasks/2"},
	}
	golden(t, "evidence.md", verified, weakened, page.IssueComment())
}
