package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/github/githubtest"
	. "github.com/handoff/handoff/internal/model/modeltest"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/workspace/git/gittest"
)

func TestFurtherEvidenceIsGatheredDuringReview(t *testing.T) {
	t.Parallel()
	w := newWorld(t, githubtest.RepoConfig{}).with(quickRecovery...).serve().enable(everyTest)
	w.push("main", map[string]string{"tests/test_file.sh": "test -f price.txt\n"})
	const onBase = "with this branch's tests"
	const addTest = "echo 'grep 3 price.txt' > tests/test_price.sh"
	// This test hangs on the base, which keeps the evidence pending.
	id := w.submit("Fix the price", setPrice("3"),
		Bash("echo 'grep 3 price.txt || sleep 500' > tests/test_price.sh"), Say("Done."), Bash(addTest), Say("Done."))

	pending := w.waitTask(id, func(t apiTask) bool { return t.Phase == "in_review" })
	assert.True(t, pending.Evidence.Pending)
	assert.False(t, pending.Evidence.Verified)
	w.waitDescription(pending, "evidence is pending")
	w.waitLogged(id, onBase, 1)
	w.crash()
	w.waitLogged(id, onBase, 2)

	w.act(id, "messages", object{"prompt": "Do not sleep"})
	done := w.waitIdle(id, "in_review")
	assert.True(t, done.Evidence.Verified)
	w.waitDescription(done, "**Verified:**")

	other := w.submit("Fix it again", setPrice("3"), Bash(addTest), Say("Done."))
	client := w.checkoutOf(w.repo.Dir)
	client.succeeds("task", "logs", "--follow", "--exit-status", other)
	require.True(t, w.evidence(other).Verified, "following waits for the evidence")
	assert.Equal(t, task.FailOnBase, w.evidence(other).NewTests.Outcome)
	assert.Equal(t, 2, strings.Count(w.log(other), "Running the check"), "the base's result is shared")
	onlyTests := w.submit("Add a test", Bash("echo 'test -f check.sh' > tests/test_script.sh"), Say("Done."))
	w.waitIdle(onlyTests, "in_review")
	assert.Equal(t, task.PassOnBase, w.evidence(onlyTests).NewTests.Outcome)
	assert.Equal(t, 1, strings.Count(w.log(onlyTests), "Running the check"), "the same files are checked once")
}

func TestAnAdoptedBranchThatNeedsNoChangeIsCheckedAndMerged(t *testing.T) {
	w := usualWorld(t, priceCheck)
	local := gittest.New(t, shopFiles)
	local.Git("config", "receive.denyCurrentBranch", "updateInstead")
	local.Git("checkout", "-b", "topic")
	local.Commit(map[string]string{"price.txt": "3\n"})
	local.Git("checkout", "main")
	checks := []object{{"name": "price", "run": "grep 3 price.txt"}}
	w.must(http.MethodPost, "/api/repos",
		object{"name": "local/shop", "git_url": local.Dir, "require_second_reviewer": false, "checks": checks}, nil)
	w.model.Script("Look it over", Say("It is right as it is."))

	done := w.waitIdle(w.submitTo("local/shop", object{"prompt": "Look it over", "head_ref": "topic"}), "in_review")
	assert.True(t, done.Evidence.Verified)
	assert.Equal(t, local.Git("rev-parse", "topic"), done.HeadSHA)
	_, diff := w.call(http.MethodGet, "/api/agents/tasks/"+done.ID+"/diff", nil)
	assert.Contains(t, string(diff), "+3")
	w.act(done.ID, "merge", object{"commit": done.HeadSHA})
	assert.Equal(t, "3", local.Git("show", "main:price.txt"))

	w.model.Script("Set the price", setPrice("3"), Say("Done."))
	first := w.waitIdle(w.submitTo(repoName, object{"prompt": "Set the price"}), "in_review")
	w.act(first.ID, "close", nil)
	request := object{"prompt": "Look it over", "head_ref": first.HeadRef, "create_pull_request": true}
	onGitHub := w.waitIdle(w.submitTo(repoName, request), "in_review")
	require.NotNil(t, onGitHub.PullRequest)
	w.waitDescription(onGitHub, "It is right as it is.")
	w.waitDescription(onGitHub, "**Verified:**")
}
