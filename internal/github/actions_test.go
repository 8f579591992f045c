package github_test

import (
	"context"
	"encoding/json"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/github"
	"github.com/handoff/handoff/internal/github/githubtest"
)

func (w *world) checksOf(sha string) []github.Check {
	require.NoError(w.t, w.server.Settle(w.t.Context()))
	return must(w.client.Checks(w.t.Context(), repoName, "main", sha)).Checks
}

func TestARerunReplacesItsCheck(t *testing.T) {
	var attempts atomic.Int32
	w := newWorld(t, func(cfg *githubtest.RepoConfig) {
		cfg.CI = &githubtest.CI{Name: "test", Run: func(context.Context, githubtest.Push) (string, error) {
			if attempts.Add(1) == 1 {
				return "", githubtest.Conclusion("timed_out")
			}
			return "ok", nil
		}}
	})
	w.withApp("")
	sha := w.pushTopic()
	var stored github.Check
	require.NoError(t, json.Unmarshal(must(json.Marshal(w.checksOf(sha)[0])), &stored))
	require.Equal(t, "timed_out", stored.Outcome)
	require.NoError(t, w.client.Rerun(t.Context(), repoName, stored))

	checks := w.checksOf(sha)
	require.Len(t, checks, 1)
	assert.Equal(t, github.CheckPassed, checks[0].State)
	assert.Equal(t, w.repo.Reruns(), []int64{checks[0].RunID})
}

func TestWhatCannotBeRerun(t *testing.T) {
	w := newWorld(t)
	app := w.withApp("")
	sha := w.pushTopic()
	w.repo.AddCheckRun(sha, githubtest.CheckRun{Name: "foreign", Conclusion: "cancelled", AppID: 7})
	w.repo.AddCheckRun(sha, githubtest.CheckRun{Name: "job", Conclusion: "cancelled"})
	w.repo.AddCheckRun(sha, githubtest.CheckRun{Name: "running"})
	w.setStatus(w.alice, sha, "status", "error")
	checks := w.checksOf(sha)
	requireKind(t, fault.Transient, w.client.Rerun(t.Context(), repoName, checks[2]))
	app.SetPermissions(map[string]string{"actions": "read"})
	for _, check := range checks {
		requireKind(t, fault.Deterministic, w.client.Rerun(t.Context(), repoName, check))
	}
	assert.Empty(t, w.repo.Reruns())
}

func TestWorkflowTokenWrites(t *testing.T) {
	w := newWorld(t)
	writes := func() bool { return must(w.client.WorkflowTokenWrites(t.Context(), repoName)) }
	w.repo.SetWorkflowTokenWrites(true)
	assert.False(t, writes(), "only an admin may ask")
	w.withApp("")
	assert.True(t, writes())
	w.repo.SetWorkflowTokenWrites(false)
	assert.False(t, writes())
}
