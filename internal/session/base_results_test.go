package session

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/branch/branchtest"
	"github.com/handoff/handoff/internal/session/environment"
	"github.com/handoff/handoff/internal/settings"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/workspace"
	"github.com/handoff/handoff/internal/workspace/firewall"
	"github.com/handoff/handoff/internal/workspace/sandbox"
)

func TestABasesResultsAreSharedOnlyBetweenTasksWithTheSameInputs(t *testing.T) {
	t.Parallel()
	f := branchtest.New(t, map[string]string{"a.txt": "a\n"})
	workspaces, err := workspace.NewManager(t.TempDir(), sandbox.Bubblewrap)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, workspaces.Close()) })
	resultsAfter := func(change func(*session)) baseResults {
		s := openSession(t, f)
		s.task.Rules.Checks = []task.Check{{Name: "test", Run: "make test"}}
		s.egress = &egress{}
		s.egress.task.Store(&firewall.Policy{})
		s.environment = &environment.Source{
			Manager: &environment.Manager{}, Workspaces: workspaces, Settings: f.Settings, Branch: s.branch,
			Values: []settings.Value{{Name: "MODE", Value: "fast"}},
		}
		change(s)
		return s.sharedBaseResults()
	}
	passed := []checkRun{{Result: task.CheckResult{Command: "make test", Passed: true, ExitCode: new(0)}}}
	require.NoError(t, resultsAfter(func(*session) {}).share(t.Context(), passed))

	runs, err := resultsAfter(func(s *session) { s.task.ID = "another" }).load(t.Context())
	require.NoError(t, err)
	require.Len(t, runs, 1)
	assert.Equal(t, passed[0].Result, runs[0].Result)

	for input, change := range map[string]func(*session){
		"repository":   func(s *session) { s.task.Repo = "acme/other" },
		"base":         func(s *session) { s.task.ForkSHA = "another" },
		"command":      func(s *session) { s.task.Rules.Checks[0].Run = "make check" },
		"SARIF file":   func(s *session) { s.task.Rules.Checks[0].SARIF = "out.sarif" },
		"value":        func(s *session) { s.environment.Values[0].Value = "slow" },
		"value's name": func(s *session) { s.environment.Values[0].Name = "SPEED" },
		"setup steps":  func(s *session) { s.environment.PlanText = "run: npm ci" },
		"version":      func(s *session) { s.environment.Manager.Program = "newer" },
		"firewall":     func(s *session) { s.egress.task.Store(&firewall.Policy{Open: true}) },
	} {
		runs, err := resultsAfter(change).load(t.Context())
		require.NoError(t, err, input)
		assert.Empty(t, runs, input)
	}
}
