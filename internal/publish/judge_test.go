package publish

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/github/githubtest"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

var matrix = githubtest.Workflow{Jobs: []string{"a", "b", "c", "d", "e", "f"}, FailFast: true}

// deliver publishes a commit that has passed its local checks. GitHub's checks have not been judged yet.
func (f *fixture) deliver() string {
	commit := f.attempt(map[string]string{"a.txt": "b\n"})
	f.publish()
	f.Apply(task.LocalChecksFinished{Commit: commit})
	return commit
}

// look judges GitHub's checks, and returns the task.
func (f *fixture) look() task.Task {
	f.publish()
	return f.Task()
}

// lookLater is look, as if the task had been waiting for that long.
func (f *fixture) lookLater(waited time.Duration) task.Task {
	current := f.Task()
	current.PhaseSince = current.PhaseSince.Add(-waited)
	current.PublishedAt = current.PublishedAt.Add(-waited)
	progress, err := f.publisher.readGitHub(f.t.Context(), f.lease, current)
	require.NoError(f.t, err)
	_, err = f.lease.Save(f.t.Context(), progress)
	require.NoError(f.t, unlessStale(err))
	return f.Task()
}

func (f *fixture) requireChecks(names ...string) {
	var checks []githubtest.RequiredCheck
	for _, name := range names {
		checks = append(checks, githubtest.RequiredCheck{Name: name})
	}
	f.Remote.Protect("main", githubtest.Protection{RequiredChecks: checks})
}

func (f *fixture) setStatus(commit, name, state, description string) {
	status := githubtest.Status{Context: name, State: state, Description: description}
	require.NoError(f.t, f.Remote.SetStatus(f.Bot, commit, status))
}

func outcomes(t task.Task) (all []string) {
	for _, result := range t.Verdict.Results {
		all = append(all, result.Name+" "+result.Outcome)
	}
	return all
}

func TestAFailingMatrixGoesStraightToTheAgent(t *testing.T) {
	for _, required := range [][]string{nil, matrix.Jobs, {"a"}} {
		t.Run(fmt.Sprint(required), func(t *testing.T) {
			f := newFixture(t)
			f.requireChecks(required...)
			f.Remote.StartWorkflow(f.deliver(), matrix).Finish("f", "failure", "the real cause")

			revising := f.look()
			assert.Equal(t, []string{"f failure"}, outcomes(revising))
			require.Equal(t, task.Queued, revising.Phase)
			assert.Contains(t, revising.Inbox[0].Text, "the real cause")
			assert.Empty(t, f.Remote.Reruns())
		})
	}
}

func TestCancelledJobsAreRerunTogetherOnceTheirRunHasEnded(t *testing.T) {
	f := newFixture(t)
	run := f.Remote.StartWorkflow(f.deliver(), githubtest.Workflow{Jobs: []string{"a", "b", "c"}})
	run.Finish("a", "cancelled", "")
	run.Finish("b", "timed_out", "")
	assert.Equal(t, "Waiting for GitHub: c, a, b", f.look().Reason)

	run.Finish("c", "success", "")
	f.look()
	assert.Len(t, f.Remote.Reruns(), 2)
	run.Finish("a", "success", "")
	run.Finish("b", "success", "")
	assert.Equal(t, task.InReview, f.look().Phase)
}

func TestAJobThatALaterRunCancelledIsNotRerun(t *testing.T) {
	f := newFixture(t)
	commit := f.deliver()
	f.Remote.StartWorkflow(commit, githubtest.Workflow{Jobs: []string{"test"}}).Finish("test", "cancelled", "")
	f.Remote.StartWorkflow(commit,
		githubtest.Workflow{Event: "pull_request", Jobs: []string{"build"}, Later: []string{"test"}})
	assert.Equal(t, "Waiting for GitHub: build", f.look().Reason)
	assert.Empty(t, f.Remote.Reruns())
}

func TestReviewWaitsForCIThatHasNotShownItselfYet(t *testing.T) {
	f := newFixture(t)
	f.Remote.AddWorkflow(workflow, "active")
	commit := f.deliver()
	f.setStatus(commit, "labeler", "success", "")
	assert.Equal(t, task.Checking, f.look().Phase, "before Actions has queued anything")

	run := f.Remote.StartWorkflow(commit, githubtest.Workflow{Jobs: []string{"build"}, Later: []string{"test"}})
	run.Finish("build", "success", "")
	assert.Equal(t, task.Checking, f.lookLater(time.Hour).Phase, "in the gap before a job with needs")

	run.Continue()
	run.Finish("test", "success", "")
	assert.Equal(t, task.InReview, f.look().Phase)
}

func TestTheWaitForCIToStartCountsFromThePullRequest(t *testing.T) {
	f := newFixture(t)
	earlier := githubtest.Workflow{Path: ".github/workflows/pr.yml", Event: "pull_request", Conclusion: "success"}
	f.Remote.StartWorkflow(f.Task().BaseSHA, earlier)
	f.Remote.AddCheckRun(f.deliver(), githubtest.CheckRun{Name: "on push", Conclusion: "success"})
	delayed := f.Task()
	delayed.PhaseSince = delayed.PhaseSince.Add(-time.Hour)
	progress, err := f.publisher.readGitHub(t.Context(), f.lease, delayed)
	require.NoError(t, err)
	assert.IsType(t, task.RemoteChecksPending{}, progress.Fact)
	assert.Equal(t, task.InReview, f.lookLater(2*startGrace).Phase)
}

func TestAWorkflowThatCannotStartIsAFailure(t *testing.T) {
	for conclusion, required := range map[string][]string{"startup_failure": nil, "failure": {"test"}} {
		t.Run(conclusion, func(t *testing.T) {
			f := newFixture(t)
			f.requireChecks(required...)
			f.Remote.StartWorkflow(f.deliver(), githubtest.Workflow{Conclusion: conclusion})
			revising := f.look()
			require.Equal(t, task.Queued, revising.Phase)
			assert.Contains(t, revising.Inbox[0].Text, "GitHub could not run "+workflow)
		})
	}
}

func TestAFailureWaitsForItsLog(t *testing.T) {
	f := newFixture(t)
	f.Remote.WithholdLogs(true)
	f.Remote.AddCheckRun(f.deliver(), githubtest.CheckRun{Name: "test", Conclusion: "failure", Log: "got 41"})
	require.Equal(t, task.Checking, f.look().Phase)
	f.Remote.WithholdLogs(false)
	assert.Contains(t, f.look().Inbox[0].Text, "got 41")
}

func TestChecksThatWaitForAPersonNeverGoToTheAgent(t *testing.T) {
	f := newFixture(t)
	commit := f.deliver()
	f.setStatus(commit, "license/cla", "failure", "Not signed.")
	deploy := f.Remote.AddCheckRun(commit, githubtest.CheckRun{Name: "deploy", Waiting: true})

	waiting := f.lookLater(7 * time.Hour)
	require.Equal(t, task.WaitingForUser, waiting.Phase)
	assert.Regexp(t, "“deploy”.*reviewer.*must approve.*“license/cla”.*must sign.*Not signed", waiting.Reason)
	assert.Empty(t, waiting.Inbox)

	f.setStatus(commit, "license/cla", "pending", "")
	f.Remote.FinishCheckRun(deploy, "success", "")
	assert.Len(t, f.look().Verdict.Awaited, 1)
	f.setStatus(commit, "license/cla", "success", "")
	assert.Equal(t, task.InReview, f.look().Phase)
}

func TestARequiredCheckThatStartsOnlyWhenReadyAsksForThat(t *testing.T) {
	f := newFixture(t)
	f.requireChecks("slow")
	commit := f.attempt(map[string]string{workflow: "on:\n  pull_request:\n    types: [ready_for_review]\n"})
	f.publish()
	f.Apply(task.PushApproved{Commit: commit})
	f.Apply(task.LocalChecksFinished{Commit: commit})
	assert.False(t, f.look().CanMarkReady())

	waiting := f.lookLater(2 * startGrace)
	assert.Contains(t, waiting.Reason, "must mark the pull request ready")
	require.True(t, waiting.CanMarkReady())
	require.NoError(t, f.Remote.MarkReady(f.Bot, waiting.PullRequest.Number))
	f.look()
	assert.Equal(t, task.Checking, f.look().Phase)
	f.Remote.AddCheckRun(commit, githubtest.CheckRun{Name: "slow", Conclusion: "success"})
	assert.Equal(t, task.InReview, f.look().Phase)
}

func TestAnIgnoredCheckNeitherBlocksNorVerifies(t *testing.T) {
	for _, conclusion := range []string{"", "failure", "success"} {
		t.Run(conclusion, func(t *testing.T) {
			f := newFixture(t)
			_, err := f.Store.ChangeRepository(t.Context(), f.Task().Repo, func(repo *store.Repository) error {
				repo.IgnoredChecks = []string{"FLAKY"}
				return nil
			})
			require.NoError(t, err)
			f.Remote.AddCheckRun(f.deliver(), githubtest.CheckRun{Name: "flaky", Conclusion: conclusion})

			reviewed := f.look()
			require.Equal(t, task.InReview, reviewed.Phase)
			assert.True(t, reviewed.Verdict.Results[0].Ignored)
			assert.Regexp(t, "ignores has not passed|No check ran", reviewed.WhyNotVerified())
		})
	}
}

func TestARerunThatPassesEndsTheEscalation(t *testing.T) {
	f := newFixture(t)
	f.attempt(map[string]string{"a.txt": "first\n"})
	f.Revise()
	run := f.Remote.StartWorkflow(f.deliver(), matrix)
	run.Finish("f", "failure", "flaky")
	f.look()
	escalated := f.look()
	require.Equal(t, task.NeedsHuman, escalated.Phase)
	assert.Equal(t, escalated, f.look(), "the same failure changes nothing")

	path := fmt.Sprintf("/actions/runs/%d/rerun-failed-jobs", run.ID)
	require.NoError(t, f.Remote.Call(f.Bot, http.MethodPost, path, struct{}{}, nil))
	assert.Equal(t, task.NeedsHuman, f.look().Phase)
	for _, job := range matrix.Jobs {
		run.Finish(job, "success", "")
	}
	f.look()
	assert.Equal(t, task.InReview, f.look().Phase)
	assert.False(t, f.Remote.Issue(escalated.NeedsHumanIssue.Number).Open)
}

func TestATokenThatCannotReadCheckRunsSeesActions(t *testing.T) {
	f := newFixture(t)
	f.Server.Inject(githubtest.Fault{Path: "/check-runs", Status: http.StatusForbidden, Times: githubtest.Always})
	commit := f.deliver()
	f.Remote.AddCheckRun(commit, githubtest.CheckRun{Name: "test", Conclusion: "success"})
	f.setStatus(commit, "jenkins", "success", "")
	reviewed := f.look()
	assert.Equal(t, []string{"jenkins success", "test success"}, outcomes(reviewed))
	assert.Contains(t, reviewed.Verdict.Unseen, "cannot read check runs")

	f.Remote.AddCheckRun(commit, githubtest.CheckRun{Name: "late", Conclusion: "failure", Log: "got 41"})
	assert.Contains(t, f.look().Inbox[0].Text, "got 41")
}

func TestFailsOnBase(t *testing.T) {
	for name, tc := range map[string]struct {
		event, path, fork, tip string
		want                   bool
	}{
		"red":                        {event: "push", fork: "failure", want: true},
		"cancelled":                  {event: "push", fork: "cancelled"},
		"another workflow's job":     {event: "push", path: ".github/workflows/other.yml", fork: "failure"},
		"broken since, and merged":   {event: "pull_request", fork: "success", tip: "failure", want: true},
		"broken since, not included": {event: "push", fork: "success", tip: "failure"},
		"mended since, and merged":   {event: "pull_request", fork: "failure", tip: "success"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			commit := f.deliver()
			tip, err := f.Remote.Commit(f.Bot, "main", "Move on", map[string]string{"b.txt": "b\n"})
			require.NoError(t, err)
			jobs := []string{"test"}
			for sha, conclusion := range map[string]string{f.Task().BaseSHA: tc.fork, tip: tc.tip} {
				f.Remote.StartWorkflow(sha, githubtest.Workflow{Path: tc.path, Jobs: jobs}).
					Finish("test", conclusion, "")
			}
			f.Remote.StartWorkflow(commit, githubtest.Workflow{Event: tc.event, Jobs: jobs}).
				Finish("test", "failure", "")
			assert.Equal(t, tc.want, f.look().Verdict.Failures()[0].FailsOnBase)
		})
	}
}

func TestWithoutCIOneLookReachesReview(t *testing.T) {
	f := newFixture(t)
	f.deliver()
	assert.Equal(t, task.InReview, f.look().Phase)
	assert.False(t, slices.ContainsFunc(f.Server.Requests(), func(r githubtest.Request) bool {
		return strings.HasSuffix(r.Path, "/protection")
	}), "an unprotected base answers that with a 404, which uses up quota")
}

func TestPassedChecksShowWhileOthersAreUnfinished(t *testing.T) {
	f := newFixture(t)
	commit := f.deliver()
	f.setStatus(commit, "license/cla", "pending", "")
	f.Remote.AddCheckRun(commit, githubtest.CheckRun{Name: "lint", Conclusion: "success"})
	test := f.Remote.AddCheckRun(commit, githubtest.CheckRun{Name: "test"})
	assert.Equal(t, []string{"lint success"}, outcomes(f.look()))

	f.Remote.FinishCheckRun(test, "success", "")
	waiting := f.lookLater(2 * startGrace)
	require.Equal(t, task.WaitingForUser, waiting.Phase)
	assert.ElementsMatch(t, []string{"lint success", "test success"}, outcomes(waiting))
	assert.Equal(t, "The checks have not finished.", waiting.WhyNotVerified())

	f.Remote.AddCheckRun(commit, githubtest.CheckRun{Name: "late", Conclusion: "success"})
	assert.Len(t, outcomes(f.look()), 3)
}

func TestAnUnfinishedCheckThatIsNoLongerIgnoredIsAwaitedAgain(t *testing.T) {
	for name, want := range map[string]task.Phase{"license/cla": task.WaitingForUser, "slow": task.Checking} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			ignore := func(names ...string) {
				_, err := f.Store.ChangeRepository(t.Context(), f.Task().Repo, func(repo *store.Repository) error {
					repo.IgnoredChecks = names
					return nil
				})
				require.NoError(t, err)
			}
			ignore(name)
			f.setStatus(f.deliver(), name, "pending", "")
			require.Equal(t, task.InReview, f.lookLater(2*startGrace).Phase)

			ignore()
			f.look()
			awaiting := f.lookLater(2 * startGrace)
			assert.Equal(t, want, awaiting.Phase)
			assert.Empty(t, awaiting.Verdict.Results)
		})
	}
}
