package publish

import (
	"context"
	"errors"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/github/githubtest"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

func TestARefusedNeedsHumanIssueIsTriedAgain(t *testing.T) {
	f := newFixture(t)
	f.Server.Inject(githubtest.Fault{Method: http.MethodPost, Path: "/issues", Status: http.StatusForbidden, Times: 4})
	f.Apply(task.Faulted{Err: fault.Permanent("", "blocked")})
	f.publish() // The fixture has no backoff.

	assert.True(t, f.Task().NeedsHumanIssue.Exists())
}

func TestAPushWaitsOutAnOutage(t *testing.T) {
	f := newFixture(t)
	commit := f.attempt(map[string]string{"a.txt": "b\n"})
	f.Apply(task.LocalChecksFinished{Commit: commit})
	var reason string
	f.Server.Inject(githubtest.Fault{
		Path: "/git-receive-pack", Status: http.StatusBadGateway, Times: 2 * task.MaxOutages,
		Do: func() { reason = f.Task().Reason },
	})
	f.publish()

	assert.Contains(t, reason, "Waiting for GitHub")
	assert.Equal(t, commit, f.Task().PushedSHA)
	assert.Nil(t, f.Task().Escalation)
	assert.Nil(t, f.Task().Delay)
}

func TestAPushThatGitHubFailsToStoreIsWaitedOut(t *testing.T) {
	f := newFixture(t)
	commit := f.attempt(map[string]string{"a.txt": "b\n"})
	f.Apply(task.LocalChecksFinished{Commit: commit})
	const failures = task.MaxOutages + 1
	f.Remote.FailPushes(failures)
	var reason string
	f.Server.Inject(githubtest.Fault{
		Path: "/git-receive-pack", Skip: failures, Do: func() { reason = f.Task().Reason },
	})
	f.publish()

	assert.Contains(t, reason, "Waiting for GitHub")
	assert.Equal(t, commit, f.Task().PushedSHA)
	assert.True(t, f.Task().PullRequest.Exists())
	assert.Nil(t, f.Task().Escalation)
}

func TestTasksGoOnWhenGitHubsCheckPassesOnTheBase(t *testing.T) {
	f := newFixture(t)
	commit := f.attempt(map[string]string{"a.txt": "b\n"})
	f.publish()
	failure := task.CheckResult{Name: "build", Source: task.OnGitHub, FailsOnBase: true}
	f.Apply(task.LocalChecksFinished{Commit: commit},
		task.RemoteChecksFinished{Commit: commit, Results: []task.CheckResult{failure}})
	f.Start()
	f.Apply(task.AgentFinished{Commit: commit})
	updates := 0
	f.publisher.UpdateBranch = func(context.Context, task.Task) error {
		updates++
		return nil
	}
	updatesAfter := func(conclusion string) int {
		tip, err := f.Remote.Commit(f.Bot, "main", "Change the base", map[string]string{conclusion: ""})
		require.NoError(t, err)
		f.Remote.AddCheckRun(tip, githubtest.CheckRun{Name: "build", Conclusion: conclusion})
		watching, err := f.publisher.syncSharedCauses(t.Context(), "acme/shop")
		require.NoError(t, err)
		require.True(t, watching)
		return updates
	}

	assert.Zero(t, updatesAfter("failure"))
	assert.Equal(t, 1, updatesAfter("success"))
	assert.Len(t, f.Remote.Issues(), 1)
}

func TestTasksGoOnWhenTheBasesCheckIsReplaced(t *testing.T) {
	const other = ".github/workflows/other.yml"
	build := githubtest.Workflow{Jobs: []string{"build"}}
	compile := githubtest.Workflow{Jobs: []string{"compile"}}
	elsewhere := githubtest.Workflow{Path: other, Jobs: []string{"compile"}}
	for name, tc := range map[string]struct {
		before, after    githubtest.Workflow
		file, conclusion string
		updates          int
	}{
		"the job is renamed":       {build, compile, workflow, "success", 1},
		"the workflow can start":   {githubtest.Workflow{Conclusion: "startup_failure"}, build, workflow, "success", 1},
		"the workflow is renamed":  {build, elsewhere, other, "success", 1},
		"the renamed job fails":    {build, compile, workflow, "failure", 0},
		"the renamed job runs":     {build, compile, workflow, "", 0},
		"the workflow did not run": {build, elsewhere, workflow, "success", 0},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			commit := f.attempt(map[string]string{"a.txt": "b\n"})
			f.publish()
			for _, sha := range []string{f.Task().BaseSHA, commit} {
				f.Remote.StartWorkflow(sha, tc.before).Finish("build", "failure", "FAIL")
			}
			f.Apply(task.LocalChecksFinished{Commit: commit})
			f.publish()
			f.Start()
			f.Apply(task.AgentFinished{Commit: commit})
			require.True(t, f.Task().WaitsUntil(task.BaseIsMended))
			updates := 0
			f.publisher.UpdateBranch = func(context.Context, task.Task) error {
				updates++
				return nil
			}

			tip, err := f.Remote.Commit(f.Bot, "main", "Change CI", map[string]string{tc.file: "name: CI\n"})
			require.NoError(t, err)
			run := f.Remote.StartWorkflow(tip, tc.after)
			if tc.conclusion != "" {
				run.Finish(tc.after.Jobs[0], tc.conclusion, "")
			}
			_, err = f.publisher.syncSharedCauses(t.Context(), "acme/shop")
			require.NoError(t, err)
			assert.Equal(t, tc.updates, updates)
		})
	}
}

// A job that is not required stops a task if its failure cancels one that is.
func TestACheckThatIsNotRequiredIsSeenToPassOnTheBase(t *testing.T) {
	f := newFixture(t)
	tip, err := f.Remote.Commit(f.Bot, "main", "Fix the build", map[string]string{"b.txt": ""})
	require.NoError(t, err)
	f.Remote.AddRuleset(
		githubtest.Ruleset{Branches: "main", RequiredChecks: []githubtest.RequiredCheck{{Name: "test"}}},
	)
	f.Remote.AddCheckRun(tip, githubtest.CheckRun{Name: "build", Conclusion: "success"})
	repo, err := f.publisher.Settings.RepositoryOrNew(t.Context(), "acme/shop")
	require.NoError(t, err)
	causes := sharedCauses{publisher: f.publisher, repo: repo}

	passes, err := causes.passesOnGitHub(t.Context(), task.BaseCheck{Name: "build", Base: "main"}, "", tip, nil)
	require.NoError(t, err)
	assert.True(t, passes)
}

func TestTasksGoOnWhenARerunPassesOnTheBase(t *testing.T) {
	f := newFixture(t)
	commit := f.attempt(map[string]string{"a.txt": "b\n"})
	f.publish()
	build := githubtest.Workflow{Jobs: []string{"build"}}
	onBase := f.Remote.StartWorkflow(f.Task().BaseSHA, build)
	onBase.Finish("build", "failure", "FAIL")
	own := f.Remote.StartWorkflow(commit, build)
	own.Finish("build", "failure", "FAIL")
	f.Apply(task.LocalChecksFinished{Commit: commit})
	f.publish()
	f.Start()
	f.Apply(task.AgentFinished{Commit: commit})
	poll := func() {
		_, err := f.publisher.syncSharedCauses(t.Context(), "acme/shop")
		require.NoError(t, err)
		f.publish()
	}
	poll()
	require.True(t, f.Task().WaitsUntil(task.BaseIsMended))
	require.Empty(t, f.Remote.Reruns())

	onBase.Finish("build", "success", "")
	poll()
	poll()
	require.Equal(t, task.Checking, f.Task().Phase)
	assert.Len(t, f.Remote.Reruns(), 1)
	own.Finish("build", "success", "")
	poll()
	assert.Equal(t, task.InReview, f.Task().Phase)
	assert.Equal(t, commit, f.Task().HeadSHA)
	assert.False(t, f.Remote.Issues()[0].Open)
}

func TestATaskResumesWhenItsImagesRegistryAnswers(t *testing.T) {
	f := newFixture(t)
	down := fault.RegistryOutage("registry.invalid/tools:1", errors.New("503"))
	f.Apply(task.Faulted{Err: down, OutageDeadline: -1})
	phaseAfter := func(answer error) task.Phase {
		f.publisher.ProbeImage = func(_ context.Context, _ store.Repository, image string) error {
			assert.Equal(t, "registry.invalid/tools:1", image)
			return answer
		}
		_, err := f.publisher.syncSharedCauses(t.Context(), "acme/shop")
		require.NoError(t, err)
		return f.Task().Phase
	}
	assert.Equal(t, task.NeedsHuman, phaseAfter(down))
	assert.Equal(t, task.Queued, phaseAfter(nil))
}
