package publish

import (
	"context"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/github/githubtest"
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
