package github_test

import (
	"context"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/github"
	"github.com/handoff/handoff/internal/github/githubtest"
)

func (f *fixture) checksOf(sha string) []github.Check {
	require.NoError(f.t, f.server.Settle(f.t.Context()))
	return must(f.client.Checks(f.t.Context(), repoName, "main", sha)).Checks
}

func TestARerunReplacesItsCheck(t *testing.T) {
	var attempts atomic.Int32
	f := newFixture(t, func(cfg *githubtest.RepoConfig) {
		cfg.CI = &githubtest.CI{Name: "test", Run: func(context.Context, githubtest.Push) (string, error) {
			if attempts.Add(1) == 1 {
				return "", githubtest.Conclusion("timed_out")
			}
			return "ok", nil
		}}
	})
	f.withApp("")
	sha := f.pushTopic()
	first := f.checksOf(sha)[0]
	require.Equal(t, "timed_out", first.Outcome)
	require.NoError(t, f.client.Rerun(t.Context(), repoName, first))

	checks := f.checksOf(sha)
	require.Len(t, checks, 1)
	assert.Equal(t, github.CheckPassed, checks[0].State)
	assert.Equal(t, f.repo.Reruns(), []int64{checks[0].RunID})
}

func TestWhatCannotBeRerun(t *testing.T) {
	f := newFixture(t)
	app := f.withApp("")
	sha := f.pushTopic()
	f.repo.AddCheckRun(sha, githubtest.CheckRun{Name: "foreign", Conclusion: "cancelled", AppID: 7})
	f.repo.AddCheckRun(sha, githubtest.CheckRun{Name: "job", Conclusion: "cancelled"})
	f.repo.AddCheckRun(sha, githubtest.CheckRun{Name: "running"})
	f.setStatus(f.alice, sha, "status", "error")
	checks := f.checksOf(sha)
	requireKind(t, fault.Transient, f.client.Rerun(t.Context(), repoName, checks[2]))
	app.SetPermissions(map[string]string{"actions": "read"})
	for _, check := range checks {
		requireKind(t, fault.Deterministic, f.client.Rerun(t.Context(), repoName, check))
	}
	assert.Empty(t, f.repo.Reruns())
}

func TestWorkflowTokenWrites(t *testing.T) {
	f := newFixture(t)
	writes := func() bool { return must(f.client.WorkflowTokenWrites(t.Context(), repoName)) }
	assert.True(t, writes(), "only an admin may ask, and unknown must not mean safe")
	f.repo.SetWorkflowTokenWrites(true)
	f.withApp("")
	assert.True(t, writes())
	f.repo.SetWorkflowTokenWrites(false)
	assert.False(t, writes())
}
