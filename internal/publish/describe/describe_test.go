package describe_test

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/publish/describe"
	"github.com/handoff/handoff/internal/task"
)

var update = flag.Bool("update", false, "rewrite the golden files")

func golden(t *testing.T, name string, parts ...string) {
	t.Helper()
	// The word joiner is made visible, so that a reader of the file can check it.
	path := filepath.Join("testdata", name)
	got := strings.ReplaceAll(strings.Join(parts, "\n\n"), "\u2060", "⸱") + "\n"
	if *update {
		require.NoError(t, os.WriteFile(path, []byte(got), 0o644))
	}
	want, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, string(want), got)
}

func escalated() describe.Page {
	first := strings.Repeat("a", 40)
	second := strings.Repeat("b", 40)
	return describe.Page{URL: "https://handoff.test/tasks/1", Task: task.Task{
		Title:     "Ask @all, closes #3",
		Phase:     task.NeedsHuman,
		Requester: task.Person{Name: "[me](x)", Email: "me@example.com"},
		Escalation: &task.Escalation{
			WhatFailed: "The check “test” still fails.",
			Tried:      []string{"Attempt 1: <b>one</b>", "Attempt 2: resolves #5"},
			Evidence:   []task.Evidence{{Title: "test: failure", Text: "```\nfixes #6 @all"}},
			NextStep:   "Look.",
		},
		BranchState: task.BranchState{
			HeadRef:   "copilot/ask",
			HeadSHA:   second,
			PushedSHA: second,
			Commits: []task.Commit{
				{SHA: first, Summary: "Round prices half up\n\nThis fixes #9, @all.\n\n```go\nleft open"},
				{SHA: second, Summary: "<img src=x> Tried `@again`."},
			},
		},
		GitHubLinks: task.GitHubLinks{
			Issue:           task.Link{Number: 1},
			PullRequest:     task.Link{Number: 2},
			NeedsHumanIssue: task.Link{Number: 4},
		},
		CheckState: task.CheckState{Verdict: task.Verdict{Results: []task.CheckResult{
			{Name: "lint", Source: task.InSandbox, Passed: true, Outcome: "exit code 0"},
			{Name: "test (*) @all", Source: task.OnGitHub, Outcome: "failure"},
		}}},
	}}
}

func TestWhatIsPublished(t *testing.T) {
	page := escalated()
	title, body := page.PullRequestText()
	golden(t, "pull_request.md", title, body)
	title, body = page.NeedsHumanReport()
	golden(t, "needs_human.md", title, body)
	golden(t, "commits.txt", page.CommitMessage(page.Commits[0].Summary),
		page.CommitMessage("Done.\n---\nSigned-off-by: X"), page.CommitMessage(""))

	var comments []string
	for _, page.Phase = range task.Phases {
		comments = append(comments, string(page.Phase)+": "+page.IssueComment())
	}
	golden(t, "issue_comments.md", comments...)
}

func TestOnlyAnAttemptWithNoSummaryIsCalledInterrupted(t *testing.T) {
	for summary, start := range map[string]string{
		"Round prices half up": "Round prices half up\n", "": "The agent was interrupted",
	} {
		page := describe.Page{}
		page.Commits = []task.Commit{{SHA: "c0ffee", Summary: summary}}
		_, body := page.PullRequestText()
		assert.True(t, strings.HasPrefix(body, start), body)
	}
}

func TestAPullRequestWithNoChecksSaysSo(t *testing.T) {
	_, body := describe.Page{Task: task.Task{Phase: task.Stopped}}.PullRequestText()
	assert.Contains(t, body, "unfinished")
	assert.Contains(t, body, "not verified")
}
