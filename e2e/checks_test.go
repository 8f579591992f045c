package e2e

import (
	"context"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/github/githubtest"
	. "github.com/handoff/handoff/internal/model/modeltest"
)

func TestAFailedCheckGetsOneRevision(t *testing.T) {
	w := usualWorld(t, priceCheck)
	done := w.waitIdle(w.submit("Fix the price", setPrice("4"), Say("Done."),
		Bash("git status --short; echo 3 > price.txt"), Say("Now.")),
		"in_review")
	assert.Equal(t, 2, done.Attempts)
	assert.Len(t, w.commits(done), 2)
	assert.Len(t, w.repo.PullRequests(), 1)
	assert.Empty(t, w.repo.Issues())
	requests := w.model.Requests("Fix the price")
	assert.Contains(t, requests[2].LastUserMessage(), "want 3, got 4")
	assert.NotContains(t, requests[3].LastToolResult(), "price.txt", "the first attempt shows as committed")
}

func TestTheSecondFailureOpensOneIssue(t *testing.T) {
	w := usualWorld(t, priceCheck)
	// GitHub opens the issue, but its response is lost.
	w.github.Inject(githubtest.Fault{Method: "POST", Path: "/issues", After: true, Status: 502})
	id := w.submit("Fix the price, @reader", setPrice("4"), Say("Four."), setPrice("5"), Say("Five."), setPrice("3"),
		Say("Three."))

	failed, issue := w.waitEscalated(id)
	assert.Equal(t, "failed", failed.State)
	assert.Equal(t, 2, failed.Attempts)
	assert.Equal(t, []string{"needs-human"}, issue.Labels)
	assert.Regexp(t,
		`(?s)## What failed.*price.*## What was tried.*Four.*Five.*## Evidence.*want 3, got 5.*## Suggested next step`,
		issue.Body)
	assert.Equal(t, "Needs a human: Fix the price, `@reader`", issue.Title, "a name in code notifies nobody")
	assert.NotContains(t, issue.Body, "@reader")
	assert.Equal(t, "5\n", w.file(failed.HeadRef, "price.txt"))

	w.act(id, "messages", object{"prompt": "It is 3"})
	w.waitIdle(id, "in_review")
	w.eventually("the issue to close", func() bool { return !w.repo.Issue(issue.Number).Open })
	assert.Len(t, w.repo.Issues(), 1)
	assert.Len(t, w.repo.PullRequests(), 1)
}

func TestChecksSeeTheCommitAndNothingElse(t *testing.T) {
	w := usualWorld(t, []object{
		{
			"name": "clean",
			"run": "test ! -e ignored -a ! -e ~/left -a ! -e /tmp/left\n" +
				"test -z \"$(git status --short)\"\ngit log -1 --format=%s | grep Leave",
		},
	})
	id := w.submit("Leave things around", Bash("echo ignored > .gitignore; touch ignored ~/left /tmp/left"),
		Say("Done."))
	assert.Equal(t, 1, w.waitIdle(id, "in_review").Attempts)
}

func TestGitHubsAndLocalChecksShareTheAttemptLimit(t *testing.T) {
	t.Parallel()
	ci := &githubtest.CI{Name: "ci", Run: func(ctx context.Context, push githubtest.Push) (string, error) {
		cmd := exec.CommandContext(ctx, "./check.sh")
		cmd.Dir = push.Dir
		output, err := cmd.CombinedOutput()
		return string(output), err
	}}
	w := newWorld(t, githubtest.RepoConfig{CI: ci}).serve().
		enable([]object{{"name": "not four", "run": "! grep 4 price.txt"}})
	w.repo.AddRuleset(githubtest.Ruleset{
		Branches:       "main",
		RequiredChecks: []githubtest.RequiredCheck{{Name: "ci"}},
		OtherRules:     []string{"code_scanning"},
	})

	revised := w.submit("First", setPrice("5"), Say("Five."), setPrice("3"), Say("Three."))
	escalated := w.submit("Second", setPrice("4"), Say("Four."), setPrice("6"), Say("Six."))
	assert.True(t, w.waitIdle(revised, "in_review").Evidence.Verified)
	assert.Contains(t, w.model.Requests("First")[2].UserMessages()[1], "want 3, got 5")
	_, issue := w.waitEscalated(escalated)
	assert.Contains(t, issue.Body, "want 3, got 6")
}

func TestChecksAreFoundWithoutWebhooks(t *testing.T) {
	t.Parallel()
	w := newWorld(t, githubtest.RepoConfig{}).with("HANDOFF_GITHUB_POLL_INTERVAL=100ms").serve().enable(nil)
	w.github.SetWebhook("", "")
	w.repo.Protect("main", githubtest.Protection{RequiredChecks: []githubtest.RequiredCheck{{Name: "build"}}})
	id := w.submit("Fix the price", setPrice("3"), Say("Done."))

	waiting := w.waitTask(id, func(t apiTask) bool { return strings.Contains(t.Reason, "build") })
	require.Equal(t, "checking", waiting.Phase)
	require.NoError(t,
		w.repo.SetStatus(w.writer, waiting.HeadSHA, githubtest.Status{Context: "optional", State: "failure"}))
	require.NoError(t,
		w.repo.SetStatus(w.writer, waiting.HeadSHA, githubtest.Status{Context: "build", State: "success"}))
	assert.Equal(t, 1, w.waitIdle(id, "in_review").Attempts)

	require.NoError(t, w.repo.CloseIssue(w.writer, waiting.PullRequest.Number))
	w.waitTask(id, func(t apiTask) bool { return t.Phase == "closed" })
}

func TestAFailureThatArrivesDuringReviewIsPickedUp(t *testing.T) {
	w := usualWorld(t, nil)
	id := w.submit("Fix the price", setPrice("4"), Say("Four."), setPrice("3"), Say("Three."))
	first := w.waitIdle(id, "in_review")
	w.repo.AddCheckRun(first.HeadSHA, githubtest.CheckRun{Name: "late", Conclusion: "failure", Log: "the late log"})
	w.waitTask(id, func(t apiTask) bool { return t.Attempts == 2 && t.Phase == "in_review" })
	assert.Contains(t, w.model.Requests("Fix the price")[2].UserMessages()[1], "the late log")
}

func TestOneCheckCannotFixTheCommitForTheNext(t *testing.T) {
	const keepFixing = "echo 3 > price.txt; " +
		"(while :; do [ $(<price.txt) = 3 ] || echo 3 > price.txt; done) &>/dev/null &"
	w := usualWorld(t, []object{{"name": "format", "run": keepFixing}, priceCheck[0]})
	failed := w.waitIdle(w.submit("Fix the price", setPrice("4"), Say("Done."), Say("I see no fault.")), "needs_human")
	assert.Contains(t, failed.Escalation.Reason, "“price”")
}
