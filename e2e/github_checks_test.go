package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/github/githubtest"
	. "github.com/handoff/handoff/internal/model/modeltest"
)

// requiringBuild is a world whose main branch requires the check "build", which tests report by hand.
func requiringBuild(t *testing.T, env ...string) *world {
	t.Parallel()
	w := newWorld(t, githubtest.RepoConfig{}).with("HANDOFF_GITHUB_POLL_INTERVAL=100ms").
		with(env...).
		serve().
		enable(nil)
	w.repo.Protect("main", githubtest.Protection{RequiredChecks: []githubtest.RequiredCheck{{Name: "build"}}})
	return w
}

// waitForBuild waits until the given attempt is waiting for the check "build", and returns its commit.
func (w *world) waitForBuild(id string, attempt int) string {
	w.t.Helper()
	return w.waitTask(id, func(t apiTask) bool {
		return t.Attempts == attempt && t.Phase == "checking" && strings.Contains(t.Reason, "build")
	}).HeadSHA
}

func TestACancelledRunIsRerunOnceWithoutSpendingAnAttempt(t *testing.T) {
	w := requiringBuild(t)
	id := w.submit("Fix the price", setPrice("3"), Say("Three."), setPrice("4"), Say("Four."))
	commit := w.waitForBuild(id, 1)
	first := w.repo.AddCheckRun(commit, githubtest.CheckRun{Name: "build", Conclusion: "cancelled"})
	w.eventually("the rerun", func() bool { return len(w.repo.CheckRuns(commit)) == 2 })
	assert.Len(t, w.model.Requests("Fix the price"), 2)

	w.repo.FinishCheckRun(w.newestRun(commit, first), "timed_out", "too slow")
	revised := w.waitForBuild(id, 2)
	assert.Len(t, w.repo.CheckRuns(commit), 2)

	// This is for the old commit, so it must be ignored.
	w.repo.AddCheckRun(commit, githubtest.CheckRun{Name: "build", Conclusion: "failure"})
	w.repo.AddCheckRun(revised, githubtest.CheckRun{Name: "build", Conclusion: "success"})
	assert.True(t, w.waitIdle(id, "in_review").Evidence.Verified)
}

func (w *world) newestRun(commit string, after int64) int64 {
	var list struct {
		Runs []struct{ ID int64 } `json:"check_runs"`
	}
	require.NoError(w.t, w.repo.Call(w.writer, "GET", "/commits/"+commit+"/check-runs?filter=all", nil, &list))
	for _, run := range list.Runs {
		after = max(after, run.ID)
	}
	return after
}

func TestACheckThatIsRedOnTheBaseIsNamedAndNeverPasses(t *testing.T) {
	w := requiringBuild(t)
	base, err := w.repo.Head("main")
	require.NoError(t, err)
	red := githubtest.CheckRun{Name: "build", Conclusion: "failure", Log: "broken"}
	w.repo.AddCheckRun(base, red)
	id := w.submit("Fix the price", setPrice("3"), Say("Three."), Say("It is not my change."))
	w.repo.AddCheckRun(w.waitForBuild(id, 1), red)

	failed, issue := w.waitEscalated(id)
	assert.False(t, failed.Evidence.Verified)
	assert.Contains(t, failed.Escalation.Reason, "fails on the base")
	assert.Contains(t, w.model.Requests("Fix the price")[2].UserMessages()[1], "on the base")
	assert.Contains(t, issue.Body, "on the base")
}

func TestARequiredCheckThatNeverReportsEscalates(t *testing.T) {
	w := requiringBuild(t, "HANDOFF_CHECKS_DEADLINE=1s")
	failed, _ := w.waitEscalated(w.submit("Fix the price", setPrice("3"), Say("Done.")))
	assert.Equal(t, "timed_out", failed.State)
	assert.Contains(t, failed.Escalation.Reason, "build")
}

func TestPeopleBringATaskPastGitHubsChecks(t *testing.T) {
	w := requiringBuild(t)
	id := w.submit("Fix the price", setPrice("3"), Say("Three."), Say("It is not my change."))
	commit := w.waitForBuild(id, 1)
	deploy := w.repo.AddCheckRun(commit, githubtest.CheckRun{Name: "build", Waiting: true})
	waiting := w.waitTask(id, func(t apiTask) bool { return t.Phase == "waiting_for_user" })
	assert.Contains(t, waiting.Reason, "must approve")

	w.repo.FinishCheckRun(deploy, "failure", "flaky")
	w.waitTask(id, func(t apiTask) bool { return t.Phase != "waiting_for_user" })
	_, issue := w.waitEscalated(id)
	status, body := w.call("PATCH", "/api/repos/"+w.repo.Name, object{"ignored_checks": []string{" Build", "build"}})
	require.Equal(t, 200, status, string(body))
	assert.Contains(t, string(body), `"ignored_checks":["Build"]`)
	assert.False(t, w.waitTask(id, func(t apiTask) bool { return t.Phase == "in_review" }).Evidence.Verified)
	w.eventually("the issue to close", func() bool { return !w.repo.Issue(issue.Number).Open })
}
